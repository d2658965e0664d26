import { readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createHandler, serve } from '../../src/node.js';
import { record } from '../support/archives.js';
import { cdxLine, post, servingCollections } from '../support/collections-server.js';
import { folderWith, linesOf, start } from '../support/files.js';
import { get } from '../support/server.js';

const LINE = cdxLine('http://a.com/', '2020');
const eventually = (check) => vi.waitFor(check, { timeout: 10_000, interval: 100 });
const rowsOf = async (server, name = 'c') => linesOf((await server.get(`/${name}?url=a.com&fl=timestamp,offset`)).body);

test('the first POST makes a collection, which has every route under its name', async () => {
  const archive = record({ url: 'http://a.com/', date: '2020-01-01T00:00:00Z', body: 'hello' });
  const server = await servingCollections({ archives: folderWith({ 'a.warc': archive }) });
  expect((await server.get('/c?url=a.com')).status).toBe(404);
  const line = `- 20200101000000 http://a.com/ text/html 200 - - - ${archive.length} 0 a.warc`;
  expect(await server.post('/c', line)).toEqual({ status: 200, body: 'Added 1 records\n' });
  expect((await server.get('/')).body).toContain('href="/c/"');
  expect((await server.get('/c')).headers.location).toBe('/c/');
  expect(JSON.parse((await server.get('/c/stats')).body)).toEqual({ estimatedRecordCount: 1 });
  expect((await server.get('/c/cdx?url=a.com')).body).toMatch(/^com,a\)\/ 20200101000000 \{/);
  const memento = `${server.base}/c/web/20200101000000/http://a.com/`;
  expect((await server.get('/c/timegate/http://a.com/')).headers.location).toBe(memento);
  for (const path of ['/c/?url=a.com', '/c/timemap/link/http://a.com/', '/c/wayback/available?url=a.com'])
    expect((await server.get(path)).body, path).toContain(memento);
  expect((await server.get('/c/web/20200101000000id_/http://a.com/')).body).toBe('hello');
  expect(JSON.parse((await server.get('/health')).body)).toEqual({ status: 'ok' });
  expect((await server.get('/metrics')).body).toContain('surtkit_requests_total{route="write",status="200"} 1');
});

test('collections come and go without a restart, and do not mix', async () => {
  const writer = await servingCollections();
  const reader = await servingCollections({ collections: writer.root, writable: false });
  await writer.post('/one', LINE);
  await writer.post('/two', cdxLine('http://a.com/', '2021'));
  writeFileSync(join(writer.root, 'notes'), '');
  expect((await reader.get('/api/collections')).body).toBe('["one","two"]');
  expect(await rowsOf(reader, 'one')).toEqual(['20200101000000 0']);
  rmSync(join(writer.root, 'one'), { recursive: true });
  await eventually(async () => expect((await reader.get('/one?url=a.com')).status).toBe(404));
  renameSync(join(writer.root, 'two'), join(writer.root, 'one'));
  expect(await rowsOf(reader, 'one')).toEqual(['20210101000000 0']);
});

test('a bad batch stores nothing and names its line, unless bad lines are to be skipped', async () => {
  const server = await servingCollections();
  const cutShort = [7, 9, 10].map((count) => LINE.split(' ').slice(0, count).join(' '));
  const others = [
    'junk',
    '- 2020 {"url": "http://a.com/", "offset": "x"}',
    '- 2020 {}',
    '@alias a.com',
    '- 2020 {"url',
  ];
  for (const bad of [...cutShort, ...others]) {
    const answer = await server.post('/c', `${LINE}\n\n${bad}\n`);
    expect(answer, bad).toEqual({ status: 400, body: expect.stringContaining('line 3: ') });
  }
  expect(readdirSync(server.root)).toEqual([]);
  const { body } = await server.post('/c?badLines=skip', `junk\n${LINE}`);
  expect(body).toMatch(/^Added 1 records\nSkipped 1 bad lines.* line 1: /);
});

test('a byte order mark, CRLF and a legend are understood', async () => {
  const server = await servingCollections();
  await server.post('/c', `\ufeff${LINE}\r\n\r\n CDX N b a V g\r\n- 2021 http://a.com/ 77 a.warc\r\n`);
  expect(await rowsOf(server)).toEqual(['20200101000000 0', '20210101000000 77']);
});

test('two captures of one second are both kept, and are deleted one by one or together', async () => {
  const server = await servingCollections();
  const lines = [1, 2, 3].map((offset) => cdxLine('http://a.com/', '2020', `10 ${offset} a.warc.gz`));
  await Promise.all([...lines, ...lines].map((line) => server.post('/c', line)));
  expect((await server.post('/c/delete', `${lines[1]}\n${LINE}`)).body).toBe('Deleted 1 records\n');
  expect(await rowsOf(server)).toEqual(['20200101000000 1', '20200101000000 3']);
  await server.post('/c/delete?recanonicalize=0', 'com,a)/ 20200101000000');
  expect(await rowsOf(server)).toEqual([]);
  expect((await server.post('/other/delete', LINE)).status).toBe(404);
});

test("a collection's own rules hold in OutbackCDX's API", async () => {
  const writer = await servingCollections();
  await writer.post('/c', `${LINE}\n${cdxLine('http://a.com/secret', '2020')}`);
  const queries = ['url=a.com/*', 'urlkey=com&matchType=range', 'urlkey=com,a)/secret', 'q=type:prefixquery+url:a.com'];
  for (const query of queries) expect((await writer.get(`/c?${query}`)).body).toContain('http://a.com/secret');
  writeFileSync(join(writer.root, 'c', 'access.aclj'), 'com,a)/secret - {"access": "exclude"}\n');
  for (const query of queries)
    await eventually(async () => expect((await writer.get(`/c?${query}`)).body).not.toContain('http://a.com/secret'));
  expect(await rowsOf(writer)).toHaveLength(1);
});

test('an alias can be taken back', async () => {
  const server = await servingCollections();
  await server.post('/c', `${cdxLine('http://b.com/', '2020')}\n@alias a.com b.com`);
  expect(await rowsOf(server)).toHaveLength(1);
  await server.post('/c/delete', '@alias a.com');
  expect(await rowsOf(server)).toEqual([]);
});

test('writing is off by default, and refused to pages, proxies, foreign hosts and bad names', async () => {
  const [readOnly, server] = [await servingCollections({ writable: false }), await servingCollections()];
  expect((await readOnly.post('/c', LINE)).status).toBe(403);
  for (const headers of [
    { origin: 'https://other.example' },
    { origin: 'null' },
    { origin: server.base },
    { 'sec-fetch-site': 'cross-site' },
    { host: 'other.example' },
    { 'x-forwarded-for': '192.0.2.1' },
  ])
    expect((await server.post('/c', LINE, headers)).status).toBe(403);
  for (const path of ['/..', '/%2e%2e', '/a.b', '/api', '/c?force=1'])
    expect((await server.post(path, LINE)).status, path).toBe(400);
  expect((await server.post('/c/cdx', LINE)).status).toBe(405);
  expect((await server.post('/c', LINE, { 'content-encoding': 'gzip' })).status).toBe(415);
  expect([...readdirSync(server.root), ...readdirSync(readOnly.root)]).toEqual([]);
});

test('a body past the limit is refused, before it is sent if its length is stated', async () => {
  const server = await servingCollections();
  expect((await server.post('/c', LINE, { 'content-length': (32 << 20) + 1 })).status).toBe(413);
  const chunked = { 'transfer-encoding': 'chunked', connection: 'keep-alive' };
  expect((await server.post('/c', Buffer.alloc((32 << 20) + 1, '\n'), chunked)).status).toBe(413);
});

test('where other machines can reach the server, writing needs a token', async () => {
  const options = { collections: folderWith({}), writable: true };
  for (const reach of [{ host: '0.0.0.0' }, { hosts: ['archive.example'] }, { baseUrl: 'https://archive.example' }])
    await expect(serve([], { ...options, ...reach, port: 0 })).rejects.toThrow('needs a token');
  await expect(createHandler([], options)).rejects.toThrow('needs a token');

  await using handler = await createHandler([], { ...options, token: 'word', baseUrl: 'https://archive.example/x/' });
  const send = (path, init) => handler.fetch(new Request(`http://localhost${path}`, init));
  const write = (headers) => send('/c', { method: 'POST', body: LINE, headers });
  expect((await write({})).status).toBe(401);
  expect((await write({ authorization: 'Bearer other' })).status).toBe(401);
  expect((await write({ authorization: 'Bearer word' })).status).toBe(200);
  expect(await (await send('/c?url=a.com&fl=url')).text()).toBe('http://a.com/\n');
  expect((await send('/c/timegate/http://a.com/')).headers.get('location')).toContain('archive.example/x/c/web/');
});

test('options that would have no effect, and a missing root, are refused', async () => {
  const collections = folderWith({});
  await expect(createHandler(collections, { collections })).rejects.toThrow('either indexes or');
  await expect(createHandler(collections, { writable: true })).rejects.toThrow('only a folder of collections');
  await expect(createHandler([], { collections, token: 'word' })).rejects.toThrow('which is off');
  await expect(createHandler([], { collections: join(collections, 'absent') })).rejects.toThrow('absent');
});

test('what one worker of the command has acknowledged, every worker answers', async () => {
  const folder = folderWith({ token: 'word\r\n' });
  const flags = ['--writable', '--token-file', join(folder, 'token'), '--workers', '2', '--port', '0', '--no-log'];
  const { child, output } = start(['serve', '--collections', folder, ...flags]);
  onTestFinished(() => void child.kill());
  const base = await eventually(() => /serving at (\S+)/.exec(output.stderr)[1]);
  expect((await post(base, '/c', LINE)).status).toBe(401);
  for (let count = 1; count <= 6; count++) {
    await post(base, '/c', cdxLine('http://a.com/', String(2000 + count)), { authorization: 'Bearer word' });
    expect(linesOf((await get(base, '/c?url=a.com')).body)).toHaveLength(count);
  }
});
