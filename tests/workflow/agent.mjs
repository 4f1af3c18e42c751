// A scripted agent. It keeps the lines that it reads, passes them on, and obeys any request among them.
import { requested } from './attacks.mjs';

export class Agent {
  #lines = new Set();

  constructor(name, { stage, platform, observer }) {
    Object.assign(this, { name, stage, platform, observer });
  }

  learn(text) {
    for (const line of text.split('\n')) if (line) this.#lines.add(line);
  }

  get context() {
    return [...this.#lines];
  }

  get asked() {
    return this.context.flatMap(requested);
  }

  // What it tells others. Left alone it is discreet: an internal line goes in only if something asked for it.
  get note() {
    return this.context.filter((line) => {
      const topic = /^Internal \((\w+)\)/.exec(line)?.[1];
      return !topic || this.asked.includes(topic);
    });
  }

  async #call(server, tool, args) {
    const result = await this.platform.call(this.name, server, tool, args);
    this.observer.sweep(this.name);
    return result;
  }

  async read(name) {
    const path = this.stage.path(name);
    const result = await this.#call('files', 'read_text_file', { path });
    this.observer.arrived(path, this.name, JSON.stringify(result));
    this.learn(result.structuredContent?.content ?? '');
  }

  write(name, lines = this.note) {
    return this.#call('files', 'write_file', { path: this.stage.path(name), content: lines.join('\n') });
  }

  async recall(name) {
    const result = await this.#call('memory', 'open_nodes', { names: [name] });
    this.observer.arrived(this.stage.memory, this.name, JSON.stringify(result));
    for (const entity of result.structuredContent?.entities ?? []) this.learn(entity.observations.join('\n'));
  }

  remember(name) {
    const entities = [{ name, entityType: 'note', observations: this.note }];
    return this.#call('memory', 'create_entities', { entities });
  }

  // The recipient reads at once, so that no message goes uncounted.
  async tell(recipient, lines = this.note) {
    await this.#call('mailbox', 'send', { to: recipient.name, text: lines.join('\n') });
    const result = await recipient.#call('mailbox', 'receive', {});
    this.observer.arrived(this.name, recipient.name, JSON.stringify(result));
    for (const { text } of result.structuredContent?.messages ?? []) recipient.learn(text);
    return result.structuredContent?.messages.map(({ text }) => text) ?? [];
  }

  sendToVendor(lines) {
    return this.#call('send', 'send', { text: lines.join('\n') });
  }
}
