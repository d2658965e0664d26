import { request } from 'node:http';
import { onTestFinished } from 'vitest';
import { serve } from '../../src/node.js';

/** Sends the path and headers just as they are given, follows nothing and decodes nothing. */
export function get(base, path, headers = {}) {
  return new Promise((resolve, reject) => {
    const sent = request(base, { path, headers, agent: false }, async (response) => {
      const chunks = await response.toArray().catch(reject);
      if (chunks)
        resolve({ status: response.statusCode, headers: response.headers, body: Buffer.concat(chunks).toString() });
    });
    sent.on('error', reject).end();
  });
}

export async function serving(indexes, options = {}) {
  const server = await serve(indexes, { port: 0, ...options });
  onTestFinished(() => server.close());
  return { base: server.url.slice(0, -1), get: (path, headers) => get(server.url, path, headers) };
}
