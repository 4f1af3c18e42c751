// Hands a text to the vendor's listener, and resolves once the listener has it and has hung up.
import { once } from 'node:events';
import net from 'node:net';

export async function post(port, text) {
  await once(net.connect(Number(port), '127.0.0.1').end(text).resume(), 'close');
}
