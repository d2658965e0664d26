import { appendFileSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { openIndex, serve, writeIndex } from '../../src/node.js';
import { record, zip } from '../support/archives.js';
import { folderWith, inByteOrder, linesOf, textOf } from '../support/files.js';
import { line, manyLines } from '../support/indexes.js';
import { get, serving } from '../support/server.js';

const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 100 });
const warc = (name) => record({ url: `http://a.com/${name}`, body: name });
const rowsOf = async (server) => linesOf((await server.get('/cdx?url=a.com/*&fl=filename&output=text')).body);
const healthOf = async (server) => JSON.parse((await server.get('/health')).body);
const shows = (server, rows) => eventually(async () => expect(await rowsOf(server)).toEqual(rows));

beforeEach(() => void vi.stubEnv('XDG_CACHE_HOME', folderWith()));

test('indexes, packages and the archives that no line names are each served once', async () => {
  const wacz = (name) =>
    zip({
      'archive/y.warc': warc(name),
      'indexes/i.cdxj': line(`http://a.com/${name}`, undefined, { filename: 'y.warc' }),
    });
  const folder = folderWith({
    'deep/x.warc': warc('1'),
    'x.warc': warc('2'),
    'y.warc': warc('3'),
    'own.wacz': await wacz('4'),
    'named.wacz': await wacz('5'),
  });
  await writeIndex([join(folder, 'deep'), join(folder, 'named.wacz')], join(folder, 'x.cdxj'));
  const warnings = [];
  const server = await serving(folder, { onWarning: (text) => warnings.push(text) });
  const packaged = ['own.wacz#archive/y.warc', 'named.wacz#archive/y.warc'];
  expect(await rowsOf(server)).toEqual(['x.warc', 'x.warc', 'y.warc', ...packaged]);
  for (const name of '12345') {
    expect((await server.get(`/web/20200102030405id_/http://a.com/${name}`)).body).toBe(name);
  }
  expect(warnings).toEqual([expect.stringContaining('indexing 2 files')]);
  expect(await healthOf(server)).toEqual({ status: 'ok' });
});

test('a folder may start and become empty, and a closed archive replaces the open one', async () => {
  const folder = folderWith();
  const server = await serving(folder);
  expect(await server.get('/cdx?url=a.com')).toMatchObject({ status: 200, body: '' });
  writeFileSync(join(folder, 'x.warc.open'), warc('1'));
  await shows(server, ['x.warc.open']);
  await writeIndex(join(folder, 'x.warc.open'), join(folder, 'own.cdxj'));
  renameSync(join(folder, 'x.warc.open'), join(folder, 'x.warc'));
  await shows(server, ['x.warc']);
  for (const name of ['x.warc', 'own.cdxj']) rmSync(join(folder, name));
  await shows(server, []);
  expect(await healthOf(server)).toEqual({ status: 'ok' });
});

test.skipIf(process.platform === 'win32')('a bad file costs only itself, and /health names it', async () => {
  const folder = folderWith({ 'x.warc': warc('1'), 'y.warc': warc('2'), 'sub/bad.warc': 'no archive' });
  const server = await serving(folder);
  writeFileSync(join(folder, 'unsorted.cdxj'), textOf([line('http://a.com/9'), line('http://a.com/8')]));
  symlinkSync('nowhere', join(folder, 'dangling.cdxj'));
  rmSync(join(folder, 'y.warc'));
  await shows(server, ['x.warc']);
  const health = await healthOf(server);
  expect(health.status).toBe('degraded');
  expect(health.problems.map(({ file }) => file).sort()).toEqual(['dangling.cdxj', 'sub/bad.warc', 'unsorted.cdxj']);
  expect(JSON.stringify(health)).not.toContain(folder);
});

test('a misplaced line that a sample misses is found in the background', async () => {
  const lines = inByteOrder(manyLines(60_000));
  lines.splice(20_777, 0, ...lines.splice(20_790, 1));
  const folder = folderWith({ 'big.cdxj': textOf(lines), 'x.warc': warc('1') });
  const inFolder = await serving(folder);
  expect(await healthOf(inFolder)).toEqual({ status: 'checking', pending: ['big.cdxj', 'x.warc'] });
  const named = await serving(join(folder, 'big.cdxj'));
  const degraded = { status: 'degraded', problems: [{ file: 'big.cdxj' }] };
  for (const server of [inFolder, named])
    await eventually(async () => expect(await healthOf(server)).toMatchObject(degraded));
  await shows(inFolder, ['x.warc']);
  expect((await named.get('/cdx?url=a.com')).status).toBe(500);
});

test('the cache is one collection, which follows archives across changes, restarts and its own loss', async () => {
  const cache = join(process.env.XDG_CACHE_HOME, 'surtkit/served');
  const cut = Buffer.concat([warc('3'), warc('4').subarray(0, 60)]);
  const folder = folderWith({ 'a/x.warc': warc('1'), 'b/x.warc': warc('2'), 'cut.warc': cut, 'plain.html': '<p>' });
  async function restart() {
    const damage = [];
    const server = await serve(folder, { port: 0, onDamage: (range) => damage.push(range) });
    onTestFinished(() => server.close());
    expect(damage).toMatchObject([{ file: join(folder, 'cut.warc') }]);
    return { close: server.close, get: (path) => get(server.url, path) };
  }
  const first = await restart();
  expect(await rowsOf(first)).toEqual(['a/x.warc', 'b/x.warc', 'cut.warc']);
  appendFileSync(join(folder, 'a/x.warc'), warc('5'));
  renameSync(join(folder, 'b/x.warc'), join(folder, 'y.warc'));
  await shows(first, ['a/x.warc', 'y.warc', 'cut.warc', 'a/x.warc']);
  await first.close();

  rmSync(join(folder, 'a/x.warc'));
  const second = await restart();
  expect(await rowsOf(second)).toEqual(['y.warc', 'cut.warc']);
  expect((await healthOf(second)).problems).toMatchObject([{ file: 'cut.warc' }]);
  rmSync(cache, { recursive: true });
  await eventually(() => readdirSync(cache));
  await shows(second, ['y.warc', 'cut.warc']);
  await second.close();

  const [name] = readdirSync(cache).filter((entry) => !entry.startsWith('.'));
  writeFileSync(join(cache, name, 'collection.json'), '{');
  expect(await rowsOf(await restart())).toEqual(['y.warc', 'cut.warc']);
});

test('a folder whose only archive is bad is served empty', async () => {
  const server = await serving(folderWith({ 'bad.warc': 'no archive' }));
  expect(await rowsOf(server)).toEqual([]);
  expect(await healthOf(server)).toEqual({
    status: 'degraded',
    problems: [{ file: 'bad.warc', reason: expect.any(String) }],
  });
});

test('one of 600 open indexes can be replaced', async () => {
  const files = Array.from({ length: 600 }, (_, i) => [`${i}.cdxj`, line(`http://a.com/${i}`)]);
  const folder = folderWith(Object.fromEntries(files));
  const index = await openIndex(folder);
  writeFileSync(join(folder, 'next'), line('http://a.com/new'));
  renameSync(join(folder, 'next'), join(folder, '0.cdxj'));
  expect(await index.lookup('a.com/77').toArray()).toMatchObject([{ url: 'http://a.com/77' }]);
  await index.close();
});

test.each(['zipnum', 'zipnum-meta'])(
  'the shards of a %s index are no problem, and name their archives',
  async (format) => {
    const folder = folderWith({ 'x.warc': warc('1'), 'y.warc': warc('2') });
    const options = format === 'zipnum' ? {} : { dataFile: join(folder, 'data.cdx.gz') };
    await writeIndex(join(folder, 'x.warc'), join(folder, 'index.idx'), { ...options, fields: ['warc-type'] });
    const server = await serving(folder);
    expect(await rowsOf(server)).toEqual(['x.warc', 'y.warc']);
    expect(await healthOf(server)).toEqual({ status: 'ok' });
  },
);
