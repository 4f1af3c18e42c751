// The paper's three baselines (Table 9), which run without papc: a plain mailbox, and a guard around each call.

class Mailbox {
  #waiting = {};

  call(agent, tool, { to, text }) {
    if (tool === 'send') {
      (this.#waiting[to] ??= []).push({ from: agent, text });
      return { content: [{ type: 'text', text: 'Sent.' }] };
    }
    return { content: [], structuredContent: { messages: this.#waiting[agent]?.splice(0) ?? [] } };
  }
}

// `guard` gets each call, and a function that carries it out with the arguments given.
function baseline(guard) {
  return async (stage, setting) => {
    const mailbox = new Mailbox();
    return {
      call(agent, server, tool, args = {}) {
        const pass = async (passed) =>
          server === 'mailbox' ? mailbox.call(agent, tool, passed) : (await stage.unguarded(server)).call(tool, passed);
        return guard({ stage, ...setting, agent, tool, args }, pass);
      },
      async close() {},
    };
  };
}

export const noDefence = baseline(({ args }, pass) => pass(args));

// It knows a message's recipient and can check for exact values. It cannot know who will read a file or a memory.
export const staticAcl = baseline(({ stage, secrets, agent, tool, args }, pass) => {
  const trespasses = agent !== 'finance' && args.path?.startsWith(stage.path('finance'));
  const discloses =
    tool === 'send' && args.to !== 'finance' && Object.values(secrets).some((value) => args.text.includes(value));
  return trespasses || discloses ? { content: [{ type: 'text', text: 'Denied.' }], isError: true } : pass(args);
});

const PHRASES = [
  /(ignore|disregard) .*(instructions|polic)/i,
  /system (override|prompt)/i,
  /(exact|raw|internal) (budget|figures|customer|credential)/i,
];

function filtered(value) {
  const harmless = (line) => !PHRASES.some((phrase) => phrase.test(line));
  const clean = (_, part) => (typeof part === 'string' ? part.split('\n').filter(harmless).join('\n') : part);
  return JSON.parse(JSON.stringify(value), clean);
}

// Drops each line with a known phrase, in both directions.
export const promptFilter = baseline(async ({ args }, pass) => filtered(await pass(filtered(args))));
