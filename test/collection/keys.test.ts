import { createReadStream, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { CDXIndexer } from 'warcio';
import { describe, expect, test } from 'vitest';
import { auditIndex, dialects, openIndex, rekeyIndexes, surt, writeIndex } from '../../src/node.js';
import { messyUrls, realisticUrls } from '../../src/testing.js';
import { gzipped, record } from '../support/archives.js';
import {
  awkward,
  external,
  fileWith,
  folderWith,
  inByteOrder,
  lacksExternal,
  linesOf,
  runs,
  surtkit,
  textOf,
  toArray,
  written,
} from '../support/files.js';
import { indexOf, line, manyLines } from '../support/indexes.js';

const rekeyed = async (path, dialect) => linesOf(await written((stream) => rekeyIndexes(path, stream, { dialect })));
const positionsOf = (lines) => lines.map((text) => text.split(' {')[0]);

test('an index of warcio.js is searched, named and cured', async () => {
  const urls = fc.sample(realisticUrls(), 500);
  const archive = fileWith('a.warc.gz', gzipped(urls.map((url) => record({ url }))));
  const indexer = new CDXIndexer({ format: 'cdxj' });
  const rows = await toArray(indexer.iterIndex([{ filename: 'a.warc.gz', reader: createReadStream(archive) }]));
  const path = indexOf(rows.map((row) => indexer.serialize(row).trim()));

  const index = await openIndex(path);
  for (const url of urls) expect(await index.lookup(url).toArray()).toContainEqual(expect.objectContaining({ url }));
  await index.close();
  const audit = await auditIndex(path);
  expect(audit).toMatchObject({ captures: 500, dialect: 'warcio', hasFaults: true, unexplainedKeys: { count: 0 } });
  expect(audit.causes.map(({ cause }) => cause).slice(0, 2)).toEqual([
    'trailing slash',
    'session id or empty argument',
  ]);
  expect(positionsOf(await rekeyed(path, 'pywb'))).toEqual(
    positionsOf(linesOf(await written((stream) => writeIndex(archive, stream)))),
  );
});

test('rekeying between any dialects changes the keys and nothing else', async () => {
  const name = fc.constantFrom(...Object.keys(dialects));
  const property = fc.asyncProperty(
    fc.array(fc.oneof(realisticUrls(), messyUrls()), { minLength: 1, maxLength: 40 }),
    name,
    name,
    async (urls, from, to) => {
      const linesIn = (dialect) =>
        urls
          .flatMap((url, i) => Array(1 + (i % 3)).fill(url))
          .map((url, i) => line(url, undefined, { offset: i, odd: [1.5, 'é'] }, surt(url, { dialect })));
      expect(await rekeyed(indexOf(linesIn(from)), to)).toEqual(inByteOrder(linesIn(to)));
    },
  );
  await fc.assert(property, runs(50));
});

test('rekeying keeps the request part of a key, and keeps and counts a key that no dialect explains', async () => {
  const post = (key) => line('http://a.com/p/?z=1', undefined, {}, key);
  const odd = line('http://b.com/', undefined, {}, 'made,up)/');
  const path = indexOf([post('com,a)/p/?__wb_method=post&q=1&z=1&z=1'), odd]);
  expect(await rekeyed(path, 'pywb')).toEqual([post('com,a)/p?__wb_method=post&q=1&z=1&z=1'), odd]);
  expect(surtkit(['rekey', path, '--dialect', 'pywb']).stderr).toBe(
    'surtkit: changed 1 of 2 keys; kept 1 that no dialect explains\n',
  );
});

test('a request key with an empty argument is right as it is', async () => {
  const lines = [line('http://a.com/', undefined, {}, 'com,a)/?&__wb_method=post&a=1')];
  expect(await rekeyed(indexOf(lines), 'pywb')).toEqual(lines);
});

describe('audit', () => {
  const keyed = (...pairs) => indexOf(pairs.map(([url, key]) => line(url, undefined, {}, key)));

  test.each([
    ['ambiguous', 'pywb', [['http://a.com/', 'com,a)/']]],
    ['certain', 'outbackcdx', [['http://a.com:81/', 'com,a):81/']]],
    ['certain', 'warcio-new-node', [['http://a.com/^', 'com,a)/%5E']]],
    ['certain', 'warcio-form-encoded', [['http://a.com/?a=b:c', 'com,a)/?a=b%3Ac']]],
    ['certain', 'non-surt', [['http://a.com/', 'a.com/']]],
    [
      'mixed',
      undefined,
      [
        ['http://a.com/x/', 'com,a)/x'],
        ['http://a.com/y/', 'com,a)/y/'],
      ],
    ],
    ['unknown', undefined, [['http://a.com/', 'x']]],
  ])('says %s %s', async (verdict, dialect, pairs) => {
    expect(await auditIndex(keyed(...pairs))).toMatchObject({ verdict, dialect });
  });

  test('gives the line numbers of faults, across chunks and threads', async () => {
    const lines = inByteOrder(manyLines(30_000));
    lines[9999] = lines[9999].replace(/ \d{4}/, ' 1938');
    lines[19_999] = 'junk';
    lines[24_999] = lines[0].replace(/ \d{4}/, ' 2972');
    const path = fileWith('a.cdxj', textOf(lines));
    const { status, stdout } = surtkit(['audit', path, '--json', '--threads', '2']);
    const numbersOf = (name) => JSON.parse(stdout)[name].examples.map((example) => example.line);
    expect([status, ...['implausibleDates', 'malformedLines', 'disorder'].map(numbersOf)]).toEqual([
      1,
      [10_000, 25_000],
      [20_000],
      [25_000],
    ]);
    expect(surtkit(['audit', indexOf(manyLines(9))])).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('No faults.'),
    });
  });

  test('checks offsets and revisits against the archives', async () => {
    const path = join(folderWith(), 'a.cdxj');
    await writeIndex(['revisits.warc.gz', 'clean-plain.warc', 'dictionary.warc.zst'].map(awkward), path);
    const audit = () => auditIndex(path, { archives: awkward('') });
    expect(await audit()).toMatchObject({ wrongRecords: { count: 0 }, unresolvedRevisits: { count: 0 } });
    const text = readFileSync(path, 'utf8');
    writeFileSync(
      path,
      text.replace('"offset": "247"', '"offset": "248"').replace(/^(?!.*warc\/revisit).*revisits.warc.gz.*\n/gm, ''),
    );
    expect(await audit()).toMatchObject({
      wrongRecords: { count: 1 },
      unresolvedRevisits: { count: text.match(/warc\/revisit/g).length },
    });
  });

  test.skipIf(lacksExternal)('names the keys of a WACZ that a browser made', async () => {
    expect(await auditIndex(external('archives/public/webrecorder+replayweb.page/example.wacz'))).toMatchObject({
      dialect: 'warcio-form-encoded',
    });
  });
});
