import { createHash } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import {
  addToCollection,
  capturesContaining,
  collectStats,
  extractCaptures,
  openIndex,
  writeIndex,
} from '../../src/node.js';
import { gzipped, noise, record, SINGLE_FILE, zip } from '../support/archives.js';
import { folderWith, linesOf, readJsonLines, surtkit, toArray } from '../support/files.js';
import { serveFolder } from '../support/http.js';
import { visit } from '../support/pages.js';
import { serving } from '../support/server.js';

const page = (name, year, body, more) =>
  record({ url: `http://a.org/${name}`, date: `${year}-06-01T00:00:00Z`, body, ...more });
const head = (status, type, ...more) => ({
  http: [`HTTP/1.1 ${status} X`, `Content-Type: ${type}`, ...more].join('\r\n'),
});

function revisit(name, year, originalName, body) {
  const fields = {
    'WARC-Payload-Digest': `sha1:${createHash('sha1').update(body).digest('hex')}`,
    'WARC-Refers-To-Target-URI': `http://a.org/${originalName}`,
    'WARC-Refers-To-Date': '2010-06-01T00:00:00Z',
  };
  return page(name, year, '', { type: 'revisit', http: 'HTTP/1.1 200 OK', fields });
}

const FIRST = '<p>=1+1 Thin <b>ice</b> &lt;i&gt; été';
const RECORDS = [
  page('a', 2010, FIRST),
  page('b', 2010, '<p>Warm water'),
  page('c', 2011, '<p>Nice'),
  page('d', 2013, gzipSync('<title>Ice</title>'), head(200, 'text/html', 'Content-Encoding: gzip')),
  page('e', 2013, '<script>\nice', head(200, 'text/plain')),
  page('f', 2013, 'ice', head(200, 'text/css')),
  page('g', 2013, 'No ice here', head(404, 'text/html')),
  revisit('h', 2013, 'a', FIRST),
  revisit('i', 2013, 'b', '<p>Warm water'),
];
const WITH_ICE = ['a', 'd', 'e', 'h'];

async function folderOf(files = { 'a.warc.gz': gzipped(RECORDS) }) {
  const folder = folderWith(files);
  const path = join(folder, 'index.cdxj');
  await writeIndex(folder, path);
  return { folder, path, run: (...args) => surtkit(args, { cwd: folder }) };
}

const namesOf = (captures) => captures.map(({ url }) => url.split('/').at(-1));
const namesWithIce = async (index, options) => namesOf(await toArray(capturesContaining(index, 'ice', options)));

/** Each gives an index of the folder's captures, and options. */
const SOURCES = {
  file: ({ path }) => [path],
  'plain WARC': async () => [(await folderOf({ 'a.warc': Buffer.concat(RECORDS) })).path],
  HTTP: async ({ folder }) => [`${(await serveFolder(folder)).url}/index.cdxj`],
  Blob: ({ folder, path }) => [path, { archives: new Blob([readFileSync(join(folder, 'a.warc.gz'))]) }],
  async 'deflated WACZ'({ folder, path }) {
    const entries = {
      'archive/a.warc.gz': readFileSync(join(folder, 'a.warc.gz')),
      'indexes/index.cdxj': readFileSync(path),
    };
    return [join(folderWith({ 'a.wacz': await zip(entries, 6) }), 'a.wacz')];
  },
  'CDX server': async ({ path }) => [`cdx+${(await serving([path])).base}/cdx`, { url: 'a.org/*' }],
  async collection({ folder }) {
    await addToCollection(join(folder, 'kept'), [join(folder, 'a.warc.gz')]);
    return [join(folder, 'kept')];
  },
};

describe('capturesContaining', () => {
  test.each(Object.keys(SOURCES))('finds pages, plain text and revisits in a %s', async (kind) => {
    const [location, options] = await SOURCES[kind](await folderOf());
    await using index = await openIndex(location);
    expect(await namesWithIce(index, options)).toEqual(WITH_ICE);
  });

  test('finds a saved page', async () => {
    const { folder, path } = await folderOf({ 'a.warc': RECORDS[0], 'b.html': SINGLE_FILE });
    await writeIndex([join(folder, 'b.html')], path);
    await using saved = await openIndex(path);
    expect(namesOf(await toArray(capturesContaining(saved, 'single')))).toEqual(['b']);
  });

  test('limit, order and collapsing apply to the matches, and a filter can ask for error pages', async () => {
    await using index = await openIndex((await folderOf()).path);
    expect(await namesWithIce(index, { limit: 2 })).toEqual(['a', 'd']);
    expect(await namesWithIce(index, { limit: 2, reverse: true })).toEqual(['h', 'e']);
    expect(await namesWithIce(index, { url: 'a.org/*', closest: '2009', limit: 1 })).toEqual(['a']);
    expect(await namesWithIce(index, { collapse: 'timestamp:4' })).toEqual(['a', 'd']);
    expect(await namesWithIce(index, { filter: 'status=404' })).toEqual(['g']);
    expect(await namesWithIce(index, { resolveRevisits: true })).toEqual(WITH_ICE);
  });

  test('downloads an original once for all its revisits', async () => {
    const body = `ice ${noise(300_000).toString('hex')}`;
    const revisits = Array.from({ length: 10 }, (_, i) => revisit('a', 2011 + i, 'a', body));
    const { folder, path } = await folderOf({
      'a.warc': Buffer.concat([RECORDS[1], page('a', 2010, body), ...revisits]),
    });
    const { url, traffic } = await serveFolder(folder);
    await using index = await openIndex(path);
    expect(await namesWithIce(index, { archives: `${url}/` })).toHaveLength(11);
    expect(traffic.bytes).toBeLessThan(3 * body.length);
  });

  test('reports a damaged page and a revisit without its original, or else throws at the end', async () => {
    const { folder, path } = await folderOf({ 'a.warc.gz': gzipped([...RECORDS, revisit('j', 2013, 'gone', 'x')]) });
    await using index = await openIndex(path);
    const { offset, length } = await index.lookup('a.org/e').first();
    const bytes = readFileSync(join(folder, 'a.warc.gz'));
    bytes[offset + length - 6] ^= 1;
    writeFileSync(join(folder, 'a.warc.gz'), bytes);
    const causes = [];
    const onDamage = ({ cause }) => causes.push(cause.split(' was not searched')[0]);
    expect(await namesWithIce(index, { onDamage })).toEqual(['a', 'd', 'h']);
    expect(causes).toEqual(['http://a.org/e', 'http://a.org/j']);
    expect((await collectStats(index, { containing: 'ice', onDamage })).total).toMatchObject({ captures: 3, pages: 6 });
    await expect(namesWithIce(index)).rejects.toMatchObject({ code: 'damaged' });
    expect(await namesWithIce(index, { limit: 2 })).toEqual(['a', 'd']);
  });

  test('extractCaptures takes only the matches', async () => {
    const { folder, path } = await folderOf();
    await using index = await openIndex(path);
    await extractCaptures(index, join(folder, 'ice.jsonl'), { containing: 'ice' });
    expect(namesOf(readJsonLines(join(folder, 'ice.jsonl')))).toEqual(WITH_ICE);
  });
});

describe('--containing', () => {
  test('lookup shows a snippet, which stays text in CSV', async () => {
    const { run } = await folderOf();
    const lookup = (...args) => run('lookup', 'index.cdxj', 'a.org/a', '--containing', ...args);
    expect(lookup('ice').stdout).toMatch(/, "snippet": "=1\+1 Thin ice <i> été"}\n$/);
    expect(lookup('ice', '--format', 'csv').stdout).toMatch(/,snippet\n.*,'=1\+1 Thin ice <i> été\n$/);
    expect(lookup('ice', '--format', 'cdx')).toMatchObject({ status: 0, stderr: '' });
    expect(lookup('fire')).toMatchObject({ status: 1, stdout: '' });
    expect(lookup('ice', '--containing', 'thin').status).toBe(2);
    expect(lookup('ice', '--one-per-url').status).toBe(2);
  });

  test('a cursor goes on after the last match', async () => {
    const { run } = await folderOf();
    const lookup = (...args) =>
      run('lookup', 'index.cdxj', '*', '--containing', 'ice', '--fields', 'url', '--limit', '3', ...args);
    const cursor = /--cursor (\S+)/.exec(lookup('--show-cursor').stderr)[1];
    expect(lookup('--cursor', cursor).stdout).toBe('http://a.org/h\n');
  });

  test('a missing archive is an error', async () => {
    const { folder, run } = await folderOf();
    rmSync(join(folder, 'a.warc.gz'));
    expect(run('lookup', 'index.cdxj', '*', '--containing', 'ice')).toMatchObject({ status: 2, stdout: '' });
  });

  test('a blocked page is reported and not quoted, nor is its revisit', async () => {
    const { folder, run } = await folderOf();
    writeFileSync(join(folder, 'rules.aclj'), 'org,a)/a - {"access": "block"}\norg,a)/e - {"access": "exclude"}\n');
    const { status, stdout, stderr } = run('lookup', 'index.cdxj', '*', '--containing', 'ice', '--rules', 'rules.aclj');
    expect([status, linesOf(stdout).map((line) => line.split(' ')[0])]).toEqual([3, ['org,a)/d']]);
    expect(linesOf(stderr)).toHaveLength(2);
    expect(stdout + stderr).not.toMatch(/Thin|a\.org\/e/);
  });

  test('stats gives the count and the share of each group in every format', async () => {
    const { run } = await folderOf();
    const stats = (...args) => run('stats', 'index.cdxj', '--containing', 'ice', '--by', 'year', ...args).stdout;
    const rows = linesOf(stats('--format', 'csv')).map((row) => row.split(',').slice(0, 4).join());
    expect(rows).toEqual(['year,captures,pages,share', '2010,1,2,0.5', '2011,0,1,0', '2013,3,4,0.75']);
    const { total, groups } = JSON.parse(stats('--format', 'json', '--reverse'));
    expect([total, groups[2]]).toMatchObject([
      { captures: 4, pages: 7 },
      { year: '2013', share: 0.75 },
    ]);
    expect(JSON.parse(stats('--format', 'json', '--limit', '2')).total).toMatchObject({ captures: 2, pages: 4 });
    expect(stats()).toMatch(/2013 +3 +4 +75\.0%/);
    expect(stats('--format', 'html')).toMatch(/"2012: 0 of 0 pages"[^]*"2013: 3 of 4 pages"\s*><span>75\.0%/);
  });

  test('all threads find what one does, and extract writes it', async () => {
    const filler = (i) => noise(9000, i).toString('base64');
    const records = Array.from({ length: 600 }, (_, i) =>
      page(i, 2010, `<p>${filler(i)}<p>${i % 7 ? 'water' : 'deep ice'}`),
    );
    const { folder, run } = await folderOf({ 'a.warc.gz': gzipped(records, 1) });
    const lookup = (threads) =>
      run('lookup', 'index.cdxj', '*', '--containing', '"deep ice"', '--threads', threads).stdout;
    expect(linesOf(lookup('1'))).toHaveLength(Math.ceil(600 / 7));
    expect(lookup('3')).toBe(lookup('1'));
    expect(run('extract', 'index.cdxj', '*', '--containing', '"deep ice"', '-o', 'out/').status).toBe(0);
    expect(readJsonLines(join(folder, 'out/manifest.jsonl'))).toHaveLength(Math.ceil(600 / 7));
  });
});

describe('the search page', () => {
  test('lists the pages with the words, and their snippets as text', async () => {
    const server = await serving([(await folderOf()).path]);
    const { text, rows, body } = await visit(server, { url: 'a.org', match: 'host', containing: 'ice' });
    expect(text).toContain('The words are in 4 of the 7 pages searched');
    expect(rows).toHaveLength(4);
    expect(body).toContain('Thin <strong>ice</strong> &lt;i&gt; été');
    expect((await visit(server, { url: '*', containing: 'ice', period: '2010' })).rows).toHaveLength(1);
    expect((await visit(server, { url: '*', containing: '"ice' })).status).toBe(400);
  });

  test('says which pages are blocked, and quotes none', async () => {
    const { folder, path } = await folderOf();
    writeFileSync(join(folder, 'rules.aclj'), 'org,a)/a - {"access": "block"}\n');
    const server = await serving([path], { rules: join(folder, 'rules.aclj') });
    const { text, rows } = await visit(server, { url: '*', containing: 'thin' });
    expect(rows).toEqual([]);
    expect(text).toContain('2 pages could not be searched');
  });

  test('searches nothing past its limit, and says so', async () => {
    const records = Array.from({ length: 2001 }, (_, i) => page(i, i === 0 ? 2009 : 2010, 'ice'));
    const server = await serving([(await folderOf({ 'a.warc': Buffer.concat(records) })).path]);
    const { text, rows } = await visit(server, { url: '*', containing: 'ice' });
    expect(rows).toEqual([]);
    expect(text).toContain('past the limit of 2,000 pages');
    expect((await visit(server, { url: '*', containing: 'ice', period: '2010' })).text).toContain(
      'Rows 1 to 50 of 2,000',
    );
  });
});
