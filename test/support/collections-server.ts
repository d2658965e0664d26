import { request } from 'node:http';
import { folderWith } from './files.js';
import { serving } from './server.js';

/** A line as a crawler posts it, for the first moment of a year. */
export const cdxLine = (url, year, place = '10 0 a.warc.gz') =>
  `- ${year}0101000000 ${url} text/html 200 sha1:${'A'.repeat(32)} - - ${place}`;

/** Sends the headers just as they are given. */
export function post(base, path, body, headers = {}) {
  return new Promise((resolve, reject) => {
    const sent = request(base, { method: 'POST', path, headers, agent: false }, async (response) => {
      const chunks = await response.toArray().catch(reject);
      if (chunks) resolve({ status: response.statusCode, body: Buffer.concat(chunks).toString() });
    });
    sent.on('error', reject).end(body);
  });
}

export async function servingCollections(options = {}) {
  const root = options.collections ?? folderWith({});
  const server = await serving([], { collections: root, writable: true, ...options });
  return { ...server, root, post: (path, body, headers) => post(server.base, path, body, headers) };
}
