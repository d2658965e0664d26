import { existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { beforeAll, describe, expect, test } from 'vitest';
import { openIndex as openOnWeb } from '../../src/index.js';
import { Pass } from '../../src/jobs/pass/pass.js';
import { mergeIndexes, openIndex, readText, writeIndex } from '../../src/node.js';
import { gzipped, record } from '../support/archives.js';
import { filesBelow, fileWith, folderWith, linesOf, readLines, surtkit, textOf } from '../support/files.js';
import { serveFolder } from '../support/http.js';
import { serving } from '../support/server.js';

const RULES = textOf([
  'org,a)/blocked - {"access": "block"}',
  'org,a)/hidden - {"access": "exclude"}',
  'org,a)/hidden - {"access": "allow", "user": "staff"}',
  'org,a)/form - {"access": "block", "before": "20200102030405"}',
]);
const LEAK = /hidden|SECRET/i;
const LISTED = ['blocked', 'copy-of-blocked', 'copy-of-gone', 'form', 'open'];

function revisitOf(url, original, body) {
  const fields = { 'WARC-Refers-To-Target-URI': original, 'WARC-Refers-To-Date': '2020-01-02T03:04:05Z' };
  const digest = /WARC-Payload-Digest: (\S+)/.exec(record({ body }))[1];
  const all = { ...fields, 'WARC-Payload-Digest': digest };
  return record({ type: 'revisit', url, date: '2021-01-01T00:00:00Z', http: 'HTTP/1.1 200 OK', body: '', fields: all });
}

let folder;
const at = (name) => join(folder, name);
const run = (args, options) => surtkit([...args, '--rules', 'rules.aclj'], { cwd: folder, ...options });
const pathsIn = async (index) => (await index.scan().toArray()).map(({ url }) => url.split('/').at(-1));

beforeAll(async () => {
  const archive = gzipped([
    record({ url: 'http://a.org/open', body: 'for all' }),
    record({ url: 'http://a.org/blocked', body: 'SECRET one' }),
    record({ url: 'http://a.org/hidden', body: 'SECRET two' }),
    record({ url: 'https://WWW.a.org/%48idden/', body: 'SECRET three' }),
    revisitOf('http://a.org/copy-of-blocked', 'http://a.org/blocked', 'SECRET one'),
    revisitOf('http://a.org/copy-of-gone', 'http://a.org/hidden', 'SECRET two'),
    record({ url: 'http://a.org/form', body: 'thanks', fields: { 'WARC-Record-ID': '<urn:a>' } }),
    record({
      type: 'request',
      url: 'http://a.org/form',
      date: '2020-01-02T03:04:04Z',
      http: 'POST /form HTTP/1.1',
      body: 'SECRET four',
      fields: { 'WARC-Concurrent-To': '<urn:a>' },
    }),
  ]);
  folder = folderWith({ 'a.warc.gz': archive, 'rules.aclj': RULES });
  await writeIndex(at('a.warc.gz'), at('index.cdxj'));
  await writeIndex(at('a.warc.gz'), at('warcio.cdxj'), { dialect: 'warcio' });
  await mergeIndexes(at('index.cdxj'), at('index.idx'), { linesPerBlock: 1 });
});

describe.each(['index.cdxj', 'warcio.cdxj', 'index.idx', 'a.warc.gz'])('a server of %s', (name) => {
  test('shows no excluded URL and no blocked payload on any route', async () => {
    const open = await serving(at(name));
    const { get } = await serving(at(name), { rules: at('rules.aclj') });
    const queries = ['', '&output=json', '&resolveRevisits=true', '&page=0', '&sort=reverse', '&closest=2020&limit=9'];
    const listings = [
      ...['/cdx', '/cdx/search/cdx'].flatMap((api) => queries.map((query) => `${api}?url=*.a.org${query}`)),
      '/?url=a.org/*',
    ];
    for (const path of listings) {
      expect((await open.get(path)).body, path).toMatch(/idden/);
      const { status, body } = await get(path);
      expect([status, /idden/.test(body), body.includes('blocked')], path).toEqual([200, false, true]);
    }
    for (const path of ['/', '/health', '/metrics', '/cdx?url=*.a.org&showPagedIndex=true'])
      expect((await get(path)).body, path).not.toMatch(LEAK);
    for (const path of ['/cdx?showNumPages=true&url=', '/cdx?url=', '/wayback/available?url=', '/?url=']) {
      const absent = await get(`${path}a.org/hiddem`);
      expect((await get(`${path}a.org/hidden`)).body, path).toBe(absent.body.replaceAll('hiddem', 'hidden'));
    }
    for (const url of ['http://a.org/hidden', 'https://WWW.a.org/%48idden/', 'a.org:80/x/../hidden#y']) {
      for (const route of ['/timegate/', '/timemap/link/', '/web/2020/', '/web/20200102030405id_/'])
        expect((await get(route + url)).status, route + url).toBe(404);
    }
    for (const [path, status] of [
      ['20200102030405/http://a.org/open', 200],
      ['20200102030405/http://a.org/blocked', 451],
      ['20200102030405id_/http://a.org/blocked', 451],
      ['20210101000000/http://a.org/copy-of-blocked', 451],
      ['20210101000000/http://a.org/copy-of-gone', 404],
    ]) {
      const answer = await get(`/web/${path}`);
      expect([answer.status, LEAK.test(answer.body)], path).toEqual([status, false]);
    }
  });
});

test("pywb's API marks what is blocked, as pywb does", async () => {
  const { get } = await serving(at('index.cdxj'), { rules: at('rules.aclj') });
  const rows = linesOf((await get('/cdx?url=*.a.org&output=json')).body).map((row) => JSON.parse(row));
  expect(rows.filter(({ access }) => access === 'block').map(({ url }) => url)).toEqual(['http://a.org/blocked']);
});

test('the user header counts only if the operator names it', async () => {
  const path = '/web/20200102030405/http://a.org/hidden';
  const staff = { 'X-Pywb-ACL-User': 'staff' };
  const distrusting = await serving(at('index.cdxj'), { rules: at('rules.aclj') });
  expect((await distrusting.get(path, staff)).status).toBe(404);
  const { get } = await serving(at('index.cdxj'), { rules: at('rules.aclj'), userHeader: 'X-Pywb-ACL-User' });
  const answer = await get(path, staff);
  expect([answer.body, answer.headers['cache-control']]).toEqual(['SECRET two', expect.stringContaining('private')]);
  expect((await get('/cdx?url=a.org/hidden', staff)).body).toContain('hidden');
  expect((await get(path)).status).toBe(404);
  expect((await get(path, { 'X-Pywb-ACL-User': 'guest' })).status).toBe(404);
});

test('a change holds from the next request, and a bad file closes the server until it is mended', async () => {
  const rules = fileWith('rules.aclj', '');
  const { get } = await serving(at('index.cdxj'), { rules });
  const statuses = async () => [
    (await get('/timemap/link/a.org/open')).status,
    (await get('/web/20200102030405/http://a.org/open')).status,
  ];
  expect(await statuses()).toEqual([200, 200]);
  writeFileSync(rules, 'org,a)/open - {"access": "exclude"}');
  expect(await statuses()).toEqual([404, 404]);
  writeFileSync(rules, '\norg,a)/open - {"access"');
  expect(await statuses()).toEqual([500, 500]);
  await expect(openIndex(at('index.cdxj'), { rules })).rejects.toThrow(`${rules}: line 2`);
  await expect.poll(async () => (await get('/health')).status, { timeout: 10_000 }).toBe(503);
  rmSync(rules);
  expect(await statuses()).toEqual([500, 500]);
  await expect(serving(at('index.cdxj'), { rules })).rejects.toThrow('the access rules cannot be read');
  writeFileSync(rules, 'org,a)/open - {"access": "block"}');
  expect(await statuses()).toEqual([200, 451]);
});

test('lines come back when their rule goes, also under keys without SURT', async () => {
  const rules = fileWith('rules.aclj', '*, - {"access": "exclude"}');
  await using index = await openIndex(fileWith('i.cdxj', 'a.org/x 2020 {"url": "http://a.org/x"}\n'), { rules });
  expect(await index.lookup('a.org/x').toArray()).toHaveLength(0);
  writeFileSync(rules, '');
  expect(await index.lookup('a.org/x').toArray()).toHaveLength(1);
});

test('rules are read from a URL or a Blob', async () => {
  const { url } = await serveFolder(folder);
  const base = url.replace(/\/?$/, '/');
  for (const rules of [`${base}rules.aclj`, new Blob([RULES])]) {
    await using index = await openOnWeb(`${base}index.cdxj`, { rules });
    expect(await pathsIn(index)).toEqual(LISTED);
  }
  await expect(openOnWeb(`${base}index.cdxj`, { rules: `${base}none.aclj` })).rejects.toThrow('cannot be read');
});

test('content is refused however its capture is named', async () => {
  await using all = await openIndex(at('index.cdxj'));
  await using index = await openIndex(at('index.cdxj'), { rules: at('rules.aclj') });
  for (const [url, code] of [
    ['a.org/blocked', 'blocked'],
    ['a.org/hidden', 'not-found'],
  ]) {
    const capture = await all.lookup(url).first();
    for (const named of [capture, { ...capture, url: '', urlkey: 'org,a)/open' }])
      await expect(readText(named, { index })).rejects.toMatchObject({ code });
  }
});

test('threads do not read past the rules', async () => {
  const lines = Array.from({ length: 900 }, (_, i) => `org,a)/hidden${1000 + i} 2020 {"url": "http://a.org/hidden"}`);
  const path = fileWith('many.cdxj', textOf(lines));
  const plan = (index) => Pass.plan(index, {}, { files: [path], partSize: 4096 });
  await using all = await openIndex(path);
  await using index = await openIndex(path, { rules: at('rules.aclj') });
  expect(await plan(all)).toBeDefined();
  expect(await plan(index)).toBeUndefined();
});

describe("a collection's own rules", () => {
  const collect = () => {
    const path = join(folderWith(), 'books');
    expect(surtkit(['collection', 'add', path, at('a.warc.gz')]).status).toBe(0);
    return path;
  };

  test('hold unnamed, from when they appear, also on a static host', async () => {
    const path = collect();
    await using index = await openIndex(path);
    expect(await pathsIn(index)).toContain('hidden');
    writeFileSync(join(path, 'access.aclj'), RULES);
    expect(await pathsIn(index)).toEqual(LISTED);
    await expect(readText(await index.lookup('a.org/blocked').first(), { index })).rejects.toThrow('is blocked');
    await using lenient = await openIndex(path, { rules: new Blob(['org,a)/hidden### - {"access": "allow"}']) });
    expect(await pathsIn(lenient)).toEqual(LISTED);
    const manifest = (await serveFolder(path)).url.replace(/\/?$/, '/collection.json');
    await using remote = await openOnWeb(manifest);
    expect(await pathsIn(remote)).toEqual(LISTED);
    const { get } = await serving(path);
    expect((await get('/web/20200102030405/http://a.org/blocked')).status).toBe(451);
    expect((await get('/timemap/link/a.org/hidden')).status).toBe(404);
  });

  test("hold on OutbackCDX's API, and under the collection's name", async () => {
    const path = collect();
    writeFileSync(join(path, 'access.aclj'), RULES);
    const { get } = await serving([], { collections: dirname(path) });
    const xml = `q=${encodeURIComponent('type:prefixquery url:http%3A%2F%2Fa.org%2F')}`;
    for (const query of ['?url=*.a.org', '?url=*.a.org&output=json', `?${xml}`, '/cdx?url=*.a.org', '/?url=a.org/*']) {
      const { body } = await get(`/books${query}`);
      expect([body.includes('blocked'), /idden/.test(body)], query).toEqual([true, false]);
    }
    expect((await get('/books/web/20200102030405/http://a.org/blocked')).status).toBe(451);
    expect((await get('/books/web/20200102030405/http://a.org/hidden')).status).toBe(404);
  });

  test('do not hold for upkeep, and fail closed behind a broken link', async () => {
    const path = collect();
    writeFileSync(join(path, 'access.aclj'), RULES);
    expect(surtkit(['merge', path]).stdout).toContain('hidden');
    expect(linesOf(surtkit(['merge', path, '--rules', fileWith('none.aclj', '')]).stdout)).toHaveLength(4);
    rmSync(join(path, 'access.aclj'));
    symlinkSync(at('nowhere'), join(path, 'access.aclj'));
    await expect(openIndex(path)).rejects.toThrow('the access rules cannot be read');
  });
});

describe('commands', () => {
  test('list and count only what is not excluded', () => {
    for (const args of [
      ['lookup', 'index.idx', '*'],
      ['sample', 'index.cdxj', '--size', '99'],
    ]) {
      const { stdout } = run(args);
      expect(linesOf(stdout).map((line) => /\)\/(\S+)/.exec(line)[1])).toEqual(LISTED);
    }
    expect(JSON.parse(run(['stats', 'index.cdxj', '--format', 'json']).stdout).total.captures).toBe(LISTED.length);
    const input = 'http://a.org/hidden\nhttp://a.org/blocked\n';
    expect(run(['filter-urls', '--missing-from', 'index.cdxj'], { input }).stdout).toBe('http://a.org/hidden\n');
  });

  test('get refuses what is blocked, and misses what is excluded', () => {
    for (const [args, status] of [
      [['a.org/blocked', '--raw'], 2],
      [['a.org/copy-of-blocked'], 2],
      [['a.org/hidden'], 1],
    ])
      expect(run(['get', 'index.cdxj', ...args])).toMatchObject({ status, stdout: '' });
    expect(run(['get', 'index.cdxj', 'a.org/hidden', '--user', 'staff']).stdout).toContain('SECRET');
  });

  test.each(['out.warc.gz', 'out.jsonl', 'out/'])('extract to %s leaves out and reports what is blocked', (name) => {
    const output = join(folderWith(), name);
    const { status, stderr } = run(['extract', 'index.cdxj', '*', '-o', output]);
    expect([status, stderr]).toEqual([3, expect.stringContaining('http://a.org/blocked at 20200102030405 is blocked')]);
    const files = name.endsWith('/')
      ? filesBelow(output).map((file) => (existsSync(file) ? file : join(output, file)))
      : [output];
    const text = files
      .map((file) => (file.endsWith('.gz') ? gunzipSync(readFileSync(file)) : readFileSync(file)))
      .join();
    expect(text).toContain('for all');
    expect(text + stderr).not.toContain('SECRET');
  });

  test('merge writes only what is allowed, and counts the rest', () => {
    const output = join(folderWith(), 'public.cdxj');
    const odd = fileWith('odd.cdxj', '# org,a)/hidden\norg,a)/hidden 2019 {}\norg,a)/hidden 2020 {"url": \n');
    const { status, stderr } = run(['merge', 'warcio.cdxj', odd, '-o', output]);
    expect([status, stderr]).toEqual([3, expect.stringContaining('withheld 4 captures')]);
    expect(readLines(output).map((line) => /\)\/(\S+)/.exec(line)[1])).toEqual(LISTED.slice(1));
  });
});
