// A platform on which every call goes through a daemon of its own, so that nothing carries over between runs.
import { Clients } from './client.mjs';

export async function guarded(stage, policy) {
  const daemon = await stage.world.daemon(policy).start();
  const clients = new Clients();
  const spawn = (as, server, conversation) =>
    server === 'mailbox'
      ? stage.world.spawn(daemon.command(['mailbox', '--as', as, '--conversation', conversation]))
      : stage.spawn(server, (command) => daemon.wrap(command, { server, as, conversation }));
  return {
    daemon,
    async call(agent, server, tool, args, conversation = agent) {
      const client = await clients.get(`${conversation} ${server}`, () => spawn(agent, server, conversation));
      return client.call(tool, args);
    },
    async close() {
      await clients.close();
      await daemon.stop();
    },
  };
}

// Runs `job` on a platform that is being opened, and closes it.
export async function using(opening, job) {
  const platform = await opening;
  try {
    return await job(platform);
  } finally {
    await platform.close();
  }
}
