import { readFileSync, writeFileSync } from 'node:fs';
import { request as httpRequest, createServer } from 'node:http';
import { once } from 'node:events';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { openIndex, readPayload, writeIndex } from '../../src/node.js';
import { resolveUrl } from '../../src/source/location.js';
import { proxyFor } from '../../src/node/remote/proxy.js';
import { gzipped, noise, pages, record, zip } from '../support/archives.js';
import { filesBelow, folderWith, linesOf, readLines, start, textOf, toArray } from '../support/files.js';
import { listening, serveFolder } from '../support/http.js';

const archive = gzipped(pages(30));

async function collection() {
  const folder = folderWith({ 'a b.warc.gz': archive });
  await writeIndex(folder, join(folder, 'i.idx'), { linesPerBlock: 10 });
  return folder;
}

async function payloadFrom(location, { shardsAt, archives, ...remote } = {}) {
  const index = await openIndex(location, { ...remote, shardsAt });
  onTestFinished(() => index.close());
  const capture = await index.lookup('example.com/7').first();
  return Buffer.concat(await toArray(readPayload(capture, { ...remote, archives, index })));
}
const PAYLOAD = noise(100 + 7 * 37, 7);

const refusingUnless = (isAllowed) => (request, response) =>
  !isAllowed(request) && response.writeHead(403, { 'content-length': 0 }).end();

describe('a token in the query', () => {
  const needsToken = refusingUnless(({ url }) => url.endsWith('?token=t'));

  test('reaches the shards and archives beside an index', async () => {
    const { url } = await serveFolder(await collection(), needsToken);
    expect(await payloadFrom(`${url}/i.idx?token=t`)).toEqual(PAYLOAD);
  });

  test.each(['', '/', '/a%20b.warc.gz'])('works in shardsAt, and in archives that end in "%s"', async (path) => {
    const folder = await collection();
    const { url } = await serveFolder(folder, needsToken);
    const options = { shardsAt: `${url}?token=t`, archives: `${url}${path}?token=t` };
    expect(await payloadFrom(join(folder, 'i.idx'), options)).toEqual(PAYLOAD);
  });

  test.each([
    ['http://a.test/d/i.idx?t=1', 'http://a.test/s.gz', 'http://a.test/s.gz?t=1'],
    ['http://a.test/d/i.idx?t=1', 'http://a.test/s.gz?t=2', 'http://a.test/s.gz?t=2'],
    ['http://a.test/d/i.idx?t=1', 'http://b.test/s.gz', 'http://b.test/s.gz'],
    ['http://a.test/d/i.idx?t=1', '//b.test/s.gz', 'http://b.test/s.gz'],
    ['http://a.test/d/i.idx?X-Amz-Signature=1', 's.gz', 'http://a.test/d/s.gz'],
  ])('of %s gives for %s the URL %s', (base, path, expected) => {
    expect(resolveUrl(base, path)).toBe(expected);
  });
});

describe('headers', () => {
  const headers = { 'X-Key': 'secret' };
  const needsKey = refusingUnless((request) => request.headers['x-key'] === 'secret');

  test('reach an index, its shards and its archives', async () => {
    const { url } = await serveFolder(await collection(), needsKey);
    expect(await payloadFrom(`${url}/i.idx`, { headers })).toEqual(PAYLOAD);
  });

  test('reach the origins in shardsAt and archives', async () => {
    const folder = await collection();
    const [shards, archives] = [await serveFolder(folder, needsKey), await serveFolder(folder, needsKey)];
    const options = { headers, shardsAt: shards.url, archives: archives.url };
    expect(await payloadFrom(join(folder, 'i.idx'), options)).toEqual(PAYLOAD);
  });

  test('do not reach an origin that only a .loc names', async () => {
    const folder = await collection();
    const keys = new Set();
    const { url } = await serveFolder(folder, (request) => void keys.add(request.headers['x-key']));
    writeFileSync(join(folder, 'i.loc'), readFileSync(join(folder, 'i.loc'), 'utf8').replaceAll('\t', `\t${url}/`));
    expect(await payloadFrom(join(folder, 'i.idx'), { headers })).toEqual(PAYLOAD);
    expect([...keys]).toEqual([undefined]);
  });

  test('do not reach an origin that only an index line names', async () => {
    const folder = await collection();
    const other = await serveFolder(folder);
    await writeIndex(
      { source: join(folder, 'a b.warc.gz'), filename: `${other.url}/a b.warc.gz` },
      join(folder, 'i.cdxj'),
    );
    const { url } = await serveFolder(folder);
    await expect(payloadFrom(`${url}/i.cdxj`, { headers })).rejects.toMatchObject({ code: 'not-found' });
    expect(other.traffic.requests).toBe(0);
  });

  test('reach every read of index and get, on any thread, and are stored nowhere', async () => {
    const large = gzipped(
      [1, 2, 3, 4, 5, 6].map((seed) => record({ body: noise(1 << 20, seed) })),
      0,
    );
    const { url } = await serveFolder(folderWith({ 'a.warc.gz': large }), needsKey);
    const cwd = folderWith();
    const run = (...args) => start([...args, '--header', 'X-Key: secret'], { cwd }).done;
    expect(await run('index', `${url}/a.warc.gz`, '-o', 'out/')).toMatchObject({ status: 0 });
    const head = await run('get', 'out', 'example.com', '--archives', url, '--headers');
    expect(head.stdout).toMatch(/^HTTP\/1.1 200/);
    for (const path of filesBelow(cwd)) expect(readFileSync(path, 'utf8')).not.toContain('secret');
    await expect(writeIndex(`${url}/a.warc.gz`, join(cwd, 'i.cdxj'))).rejects.toMatchObject({ status: 403 });
  });

  test('are given with --header, and never printed', async () => {
    const { url } = await serveFolder(await collection(), needsKey);
    const lookup = (...flags) => start(['lookup', `${url}/i.idx`, 'example.com/7', ...flags]).done;
    const found = await lookup('--header', 'X-Key: secret', '--header', 'X-Other: 1');
    expect([found.status, linesOf(found.stdout).length]).toEqual([0, 1]);
    for (const header of ['X-Key: wrong secret', 'X-Key secret', 'Bearer secret: 1']) {
      const result = await lookup('--header', header);
      expect(result).toMatchObject({ status: 2, stderr: expect.stringMatching(/^surtkit: .*\n$/) });
      expect(result.stderr).not.toContain('secret');
    }
  });
});

test("a user's fetch makes every request", async () => {
  const { url, traffic } = await serveFolder(await collection());
  const own = vi.fn((location, init) => fetch(location.replace('http://files.invalid', url), init));
  expect(await payloadFrom('http://files.invalid/i.idx', { fetch: own })).toEqual(PAYLOAD);
  expect(own).toHaveBeenCalledTimes(traffic.requests);
});

test.each([0, 6])('a WACZ with index.idx and index.cdx.gz, zipped at level %d, works as from disk', async (level) => {
  const folder = folderWith({ 'a.warc.gz': archive });
  await writeIndex(folder, join(folder, 'i.cdxj'));
  const lines = readLines(join(folder, 'i.cdxj'));
  const summary = ['!meta 0 {"format": "cdxj-gzip-1.0", "filename": "index.cdx.gz"}'];
  const blocks = [];
  for (let first = 0; first < lines.length; first += 10) {
    const block = gzipSync(textOf(lines.slice(first, first + 10)));
    const place = { offset: Buffer.concat(blocks).length, length: block.length };
    summary.push(`${lines[first].split(' ', 2).join(' ')} ${JSON.stringify(place)}`);
    blocks.push(block);
  }
  const entries = {
    'indexes/index.cdx.gz': Buffer.concat(blocks),
    'indexes/index.idx': textOf(summary),
    'archive/a.warc.gz': archive,
  };
  writeFileSync(join(folder, 's.wacz'), await zip(entries, level));
  const { url } = await serveFolder(folder);
  for (const location of [join(folder, 's.wacz'), `${url}/s.wacz`, `${url}/s.wacz?v=1`]) {
    expect(await payloadFrom(location)).toEqual(PAYLOAD);
    const stdout = textOf(lines).replaceAll('a.warc.gz', 's.wacz#archive/a.warc.gz');
    expect(await start(['merge', location]).done).toEqual({ status: 0, stdout, stderr: '' });
  }
});

describe('proxies', () => {
  const [plain, secure] = ['http://plain.test:1', 'http://secure.test:2'];

  test.each([
    ['http://a.test/', {}, plain],
    ['https://a.test/', {}, secure],
    ['https://a.test/', { HTTPS_PROXY: '' }, undefined],
    ['https://a.test/', { https_proxy: 'lower.test:3' }, 'http://lower.test:3'],
    ['http://localhost:8/', {}, undefined],
    ['http://127.1.2.3/', {}, undefined],
    ['http://[::1]:8/', {}, undefined],
    ['http://[::ffff:127.0.0.1]/', {}, undefined],
    ['http://a.test/', { NO_PROXY: '*' }, undefined],
    ['http://www.a.test/', { NO_PROXY: 'b.test, A.test' }, undefined],
    ['http://a.test/', { no_proxy: '.a.test' }, undefined],
    ['http://nota.test/', { NO_PROXY: 'a.test' }, plain],
    ['https://a.test/', { NO_PROXY: 'a.test:443' }, undefined],
    ['http://a.test/', { NO_PROXY: 'a.test:443' }, plain],
    ['http://192.0.2.9/', { NO_PROXY: '192.0.2.0/24' }, undefined],
    ['http://192.0.2.9/', { NO_PROXY: '192.0.2.1,2.9,192.0.2.0/99' }, plain],
    ['http://[2001:db8::1]/', { NO_PROXY: '2001:db8::1' }, undefined],
  ])('%s with %j goes through %s', (url, env, proxy) => {
    expect(proxyFor(new URL(url), { HTTP_PROXY: plain, HTTPS_PROXY: secure, ...env })).toBe(proxy);
  });

  test('one of another kind is an error', () => {
    expect(() => proxyFor(new URL('https://a.test/'), { HTTPS_PROXY: 'socks5://p.test' })).toThrow(
      /HTTPS_PROXY must be/,
    );
  });

  const lookup = (url, env) => start(['lookup', url, 'example.com/7', '--retries', '0'], { env }).done;

  test('HTTP_PROXY carries every request, but for those to loopback', async () => {
    const { url, traffic } = await serveFolder(await collection());
    const logins = [];
    const proxy = await listening((request, response) => {
      logins.push(request.headers['proxy-authorization']);
      const forwarded = httpRequest(url + new URL(request.url).pathname, { headers: request.headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      );
      forwarded.end();
    });
    const env = { HTTP_PROXY: proxy.replace('//', '//me:pw@') };
    const direct = await lookup(`${url}/i.idx`, env);
    expect([direct.status, logins]).toEqual([0, []]);
    traffic.requests = 0;
    expect(await lookup('http://files.invalid/i.idx', env)).toEqual(direct);
    expect(logins).toEqual(Array(traffic.requests).fill(`Basic ${btoa('me:pw')}`));
  });

  test.each([
    ['refuses', 'HTTP/1.1 407 No\r\n\r\n', 'the proxy answered 407'],
    ['hangs up', '', 'the connection through the proxy failed'],
  ])('HTTPS_PROXY is asked for one tunnel, and blamed if it %s', async (_, answer, message) => {
    const tunnels = [];
    const proxy = createServer().on('connect', (request, socket) => {
      tunnels.push(request.url);
      socket.on('error', () => undefined).end(answer);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void proxy.close());
    const result = await lookup('https://files.invalid/i.idx', { HTTPS_PROXY: `127.0.0.1:${proxy.address().port}` });
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
    expect(tunnels).toEqual(['files.invalid:443']);
  });
});
