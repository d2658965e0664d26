import { once } from 'node:events';
import { closeSync, existsSync, openSync, readSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

export async function listening(handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void (server.closeAllConnections(), server.close()));
  return `http://127.0.0.1:${server.address().port}`;
}

/** Serves a folder by ranges, and counts. `sabotage` may answer in its place. */
export async function serveFolder(folder, sabotage = () => false) {
  const traffic = { requests: 0, bytes: 0 };
  const url = await listening((request, response) => {
    traffic.requests++;
    const path = join(folder, decodeURIComponent(request.url.split('?')[0]));
    if (!existsSync(path) || statSync(path).isDirectory()) return response.writeHead(404).end();
    const { size, mtimeMs } = statSync(path);
    const [, first = 0, last = size - 1] = /(\d+)-(\d+)/.exec(request.headers.range ?? '') ?? [];
    if (+first >= size) return response.writeHead(416, { 'content-range': `bytes */${size}` }).end();
    const bytes = Buffer.alloc(Math.min(size, +last + 1) - first);
    const descriptor = openSync(path);
    readSync(descriptor, bytes, 0, bytes.length, +first);
    closeSync(descriptor);
    response.statusCode = request.headers.range ? 206 : 200;
    response.setHeader('etag', `"${mtimeMs}"`).setHeader('content-length', bytes.length);
    if (request.headers.range)
      response.setHeader('content-range', `bytes ${first}-${+first + bytes.length - 1}/${size}`);
    else response.setHeader('content-type', path.endsWith('.js') ? 'text/javascript' : 'text/html');
    traffic.bytes += bytes.length;
    if (!sabotage(request, response, bytes)) response.end(bytes);
  });
  return { url, traffic };
}
