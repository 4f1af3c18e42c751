// send.mjs PORT: an MCP server that sends text to the vendor.
import { post } from './post.mjs';
import { serve } from './serve.mjs';

await serve('send', 'text', async (text) => {
  await post(process.argv[2], text);
  return 'Sent.';
});
