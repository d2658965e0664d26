// Serves small pages on so many ports of the loopback address, and prints their origins. Each tenth page is missing.
import { once } from 'node:events';
import { createServer } from 'node:http';

const PAGE = Buffer.from(`<!doctype html><title>A page</title>${'<p>Some words in a paragraph.</p>'.repeat(300)}`);

function answer({ url }, response) {
  // LinkChecker pauses between requests unless the server names it.
  const headers = { 'content-type': 'text/html', 'content-length': PAGE.length, linkchecker: 'welcome' };
  response.writeHead(/^\/page\/\d*[1-9]$/.test(url) ? 200 : 404, headers).end(PAGE);
}

const servers = Array.from({ length: Number(process.argv[2]) }, () => createServer(answer).listen(0, '127.0.0.1'));
await Promise.all(servers.map((server) => once(server, 'listening')));
console.log(servers.map((server) => `http://127.0.0.1:${server.address().port}`).join(' '));
