import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createHandler, mergeIndexes } from '../../src/node.js';
import { FREEZE_DRY, record } from '../support/archives.js';
import { folderWith, linesOf, readLines, start } from '../support/files.js';
import { listening, serveFolder } from '../support/http.js';
import { indexOf, line, manyLines } from '../support/indexes.js';
import { get, serving } from '../support/server.js';

const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 100 });

test('foreign host names are refused, and CORS is off, unless asked for', async () => {
  const index = indexOf(manyLines(1));
  const [strict, open] = [await serving(index), await serving(index, { hosts: ['archive.example'], cors: '*' })];
  for (const path of ['/', '/cdx?url=a', '/health'])
    expect((await strict.get(path, { host: 'archive.example' })).status).toBe(403);
  expect((await strict.get('/cdx?url=a', { host: 'localhost:1' })).headers).not.toHaveProperty(
    'access-control-allow-origin',
  );
  expect(await open.get('/cdx?url=a', { host: 'archive.example' })).toMatchObject({
    status: 200,
    headers: { 'access-control-allow-origin': '*' },
  });
});

test('an index that is replaced or added is picked up, and a broken one is not', async () => {
  const folder = folderWith({ 'a.cdxj': line('http://a.com/', '2019') });
  const warnings = [];
  const server = await serving(folder, { onWarning: (text) => warnings.push(text) });
  const years = async () => linesOf((await server.get('/cdx?url=a.com&fl=timestamp&output=text')).body);
  await mergeIndexes(indexOf([line('http://a.com/', '2020')]), join(folder, 'a.cdxj'));
  writeFileSync(join(folder, 'b.cdxj'), line('http://a.com/', '2021'));
  await eventually(async () => expect(await years()).toEqual(['2020', '2021']));
  writeFileSync(join(folder, 'c.cdxj'), 'junk\n');
  await eventually(() => expect(warnings).toEqual([expect.stringContaining('c.cdxj: not an index')]));
  expect(await years()).toEqual(['2020', '2021']);
});

test('a failure in the middle of an answer breaks the connection', async () => {
  const folder = folderWith();
  await mergeIndexes(indexOf(manyLines(5000)), join(folder, 'a.idx'), { linesPerBlock: 100 });
  const shard = join(folder, readLines(join(folder, 'a.loc'))[0].split('\t')[1]);
  writeFileSync(shard, ((bytes) => bytes.fill(0, bytes.length - 100))(readFileSync(shard)));
  const server = await serving(join(folder, 'a.idx'));
  await expect(server.get('/cdx?url=*.example&limit=99999')).rejects.toThrow(/aborted/);
  const { status, body } = await server.get('/cdx?url=*.example&sort=reverse');
  expect([status, body.includes(folder)]).toEqual([500, false]);
});

test('a scan goes only as fast as its client reads, stalls no other, and stops when the client leaves', async () => {
  const folder = folderWith();
  const padding = 'x'.repeat(4000);
  await mergeIndexes(
    indexOf(manyLines(20_000).map((text) => text.replace('a.warc.gz', padding))),
    join(folder, 'a.cdxj'),
  );
  const { url, traffic } = await serveFolder(folder);
  const server = await serving(`${url}/a.cdxj`);
  const slow = request(`${server.base}/cdx?url=*.example&limit=99999`).on('error', () => undefined);
  await new Promise((resolve) => slow.end().on('response', resolve));
  expect((await server.get('/cdx?url=host1.example/*&limit=1')).status).toBe(200);
  const settled = async () => {
    for (let before = -1; before !== traffic.bytes; await new Promise((resume) => setTimeout(resume, 400)))
      before = traffic.bytes;
    return traffic.bytes;
  };
  const whileWaiting = await settled();
  slow.destroy();
  expect(whileWaiting).toBeLessThan(40e6);
  expect(await settled()).toBe(whileWaiting);
});

test('the handler can be mounted under a path', async () => {
  const handler = await createHandler(indexOf([line('http://a.com/')]), { baseUrl: 'https://x.example/archive/' });
  onTestFinished(() => handler.close());
  const base = await listening((incoming, outgoing) =>
    handler.listener(Object.assign(incoming, { url: incoming.url.slice('/archive'.length) }), outgoing),
  );
  expect((await get(base, '/archive/timegate/a.com')).headers.location).toBe(
    'https://x.example/archive/web/20200102030405/http://a.com/',
  );
  expect(await (await handler.fetch(new Request('http://any/health'))).json()).toEqual({ status: 'ok' });
});

test.skipIf(process.platform === 'win32').each(['1', '2'])(
  'the command with %s workers indexes a folder first, follows it, logs, and stops on SIGTERM',
  async (workers) => {
    const folder = folderWith({ 'deep/page.html': FREEZE_DRY });
    const { child, output, done } = start(['serve', folder, '--port', '0', '--workers', workers], {
      env: { ...process.env, XDG_CACHE_HOME: folderWith() },
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    const base = await eventually(() => /serving at (\S+)/.exec(output.stderr)[1]);
    expect((await get(base, '/web/20180818180220id_/https://saved.example/a?x=1&y=2')).body).toBe(FREEZE_DRY);
    writeFileSync(join(folder, 'new.warc'), record());
    await eventually(async () =>
      expect((await get(base, '/web/20200102030405/http://example.com/')).body).toBe('hello'),
    );
    child.kill('SIGTERM');
    expect(await done).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/127\.0\.0\.1 GET "\/web\/2018\S+" 200 \d+ms/),
    });
  },
);

test.each(['--no-log', 'app.example', 'https://app.example/'])('%s is refused as a CORS origin', async (cors) => {
  await expect(serving(indexOf(manyLines(1)), { cors })).rejects.toThrow(/CORS origin/);
});
