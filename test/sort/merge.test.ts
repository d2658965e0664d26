import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { addToCollection, mergeIndexes } from '../../src/node.js';
import { zip } from '../support/archives.js';
import { fileWith, folderWith, inByteOrder, linesOf, readLines, textOf, written } from '../support/files.js';
import { indexOf, line, manyLines } from '../support/indexes.js';
import { zipNumText } from '../support/outputs.js';

const merged = async (inputs, options = {}) =>
  linesOf(await written((stream) => mergeIndexes(inputs, stream, options)));

test('sorted, unsorted, gzipped and streamed indexes merge into one, also onto an input', async () => {
  const lines = manyLines(40_000);
  const sorted = indexOf(lines.slice(0, 15_000));
  const inputs = [
    sorted,
    fileWith('b.cdxj', textOf(lines.slice(10_000, 30_000))),
    fileWith('c.gz', gzipSync(textOf(lines.slice(30_000)))),
    Readable.from([Buffer.from(lines[0])]),
  ];
  await mergeIndexes(inputs, sorted, { memory: 4 << 20, threads: 2 });
  expect(readLines(sorted)).toEqual(inByteOrder(lines));
});

test('sorted inputs are merged without spilling', async () => {
  const lines = manyLines(30_000);
  const options = { memory: 4 << 20, tempDir: join(folderWith(), 'absent') };
  expect(await merged([indexOf(lines.slice(0, 15_000)), indexOf(lines.slice(15_000))], options)).toEqual(
    inByteOrder(lines),
  );
  await expect(merged(fileWith('a.cdxj', textOf(lines)), options)).rejects.toThrow(/temporary file in .*absent/);
});

test('CRLF, a byte order mark, blank lines and a missing last line end change nothing', async () => {
  const lines = manyLines(5);
  expect(await merged(fileWith('a.cdxj', `\ufeff${lines.join('\r\n\r\n')}`))).toEqual(inByteOrder(lines));
});

test('a malformed line is reported and kept', async () => {
  const damage = [];
  const [good] = manyLines(1);
  expect(
    await merged(fileWith('a.cdxj', `${good}\nzz 2020 {"cut`), { onDamage: (range) => damage.push(range) }),
  ).toEqual([good, 'zz 2020 {"cut']);
  expect(damage).toMatchObject([{ offset: good.length + 1, cause: 'malformed index line' }]);
});

const AWKWARD = [
  line('http://a.com/=1,"x"', '20200102030405123', { digest: '=CMD', offset: String(2 ** 40), redirect: '-x' }),
  line('http://b.com/', undefined, { status: undefined, digest: "'=A" }),
];

test.each(['a.json', 'a.csv', 'a.csv.gz', 'a.parquet', 'a.idx', 'a.cdx'])(
  'captures come back from %s',
  async (name) => {
    const path = join(folderWith(), name);
    await mergeIndexes(indexOf(AWKWARD), path);
    expect(await merged(path)).toEqual(AWKWARD);
  },
);

test.each(['cdx9', 'parquet'])('%s names the fields that it cannot hold', async (format) => {
  const warnings = [];
  await merged(indexOf([line('http://a.com/', undefined, { colour: 'red' })]), {
    format,
    onWarning: (text) => warnings.push(text),
  });
  expect(warnings).toEqual([expect.stringMatching(/left out: (?:length, )?colour/)]);
});

test('CSV is read as a spreadsheet saves it', async () => {
  const path = fileWith(
    'a.csv',
    '\ufeffMy export\r\n\r\nURL; Timestamp; Urlkey\r\nhttp://a.com/; 2020; com,a)/\r\n;;\r\n',
  );
  expect(await merged(path)).toEqual(['com,a)/ 2020 {"url": "http://a.com/"}']);
  await expect(merged(fileWith('a.csv', 'urlkey,timestamp\na)/,2.02E+13'))).rejects.toThrow(
    /timestamp of row 2 is "2.02E\+13"/,
  );
});

test('CSV keeps formulas from running', async () => {
  expect((await merged(indexOf(AWKWARD), { format: 'csv' }))[1]).toContain(",'=CMD,");
});

test('classic CDX is read under any legend, and under one in the middle', async () => {
  const old = fileWith('a.cdx', ' CDX a b N V g\nhttp://a.com/ 20200102030405 com,a)/ 7 a.arc\n');
  const joined = fileWith(
    'b.cdx',
    ' CDX N b a V g\ncom,b)/ 2020 http://b.com/ 1 b\n CDX N b a g\ncom,c)/ 2020 http://c.com/ c\n',
  );
  expect(await merged([old, joined], { legend: 'N b g' })).toEqual([
    ' CDX N b g',
    'com,a)/ 20200102030405 a.arc',
    'com,b)/ 2020 b',
    'com,c)/ 2020 c',
  ]);
});

test("a package's lines name the package", async () => {
  const wacz = fileWith('s.wacz', await zip({ 'indexes/index.cdx': line('http://a.com/') }, 6));
  expect(await merged(wacz)).toEqual([line('http://a.com/', undefined, { filename: 's.wacz#archive/a.warc.gz' })]);
});

test('archives and URL prefixes can be dropped', async () => {
  const kept = [
    line('http://a.com/docsy'),
    line('http://b-shop.com/'),
    line('http://c.com/', undefined, { filename: 'xold.warc' }),
  ];
  const dropped = [
    line('http://a.com/docs/1'),
    line('http://a.com/docs/'),
    line('http://x.b.com/'),
    line('http://c.com/', undefined, { filename: 'x/old.warc' }),
  ];
  expect(
    await merged(indexOf([...kept, ...dropped]), {
      dropArchives: ['old.warc'],
      dropPrefixes: ['a.com/docs/', '*.b.com'],
    }),
  ).toEqual(inByteOrder(kept));
});

test('the parts of an index add up to it', async () => {
  const plain = indexOf(manyLines(3000));
  const zipNum = join(folderWith(), 'a.idx');
  await mergeIndexes(plain, zipNum, { linesPerBlock: 70 });
  for (const path of [plain, zipNum]) {
    const parts = await Promise.all([0, 1, 2].map((part) => merged(path, { share: [part, 3] })));
    expect(textOf(parts.flat())).toBe(readFileSync(plain, 'utf8'));
  }
});

test('a line past the limit is refused', async () => {
  await expect(merged(fileWith('a.cdxj', `${line('http://a.com/')}\n${'x'.repeat(17 << 20)}`))).rejects.toThrow(
    /offset \d+: a line is longer than the limit of 16 MiB/,
  );
});

test('a gzipped index that is cut is an error', async () => {
  await expect(merged(fileWith('a.gz', gzipSync(textOf(manyLines(3000))).subarray(0, 20_000)))).rejects.toMatchObject({
    code: 'damaged',
  });
});

test('an index that is rewritten in place keeps its format, whatever its name implies', async () => {
  for (const text of [
    textOf([line('http://a.com/', undefined, { colour: 'red' })]),
    ' CDX N b a u\ncom,a)/ 2020 http://a.com/ x\n',
  ]) {
    const path = fileWith('a.cdx', text);
    await mergeIndexes(path, path);
    expect(readFileSync(path, 'utf8')).toBe(text);
  }
});

test("in a folder, a gzipped index beside a ZipNum is read, and wget's CDX gets keys", async () => {
  const folder = folderWith({ 'new.cdx.gz': gzipSync(' CDX a b a g\nhttp://B.com/ 2020 http://B.com/ b\n') });
  await mergeIndexes(indexOf([line('http://a.com/')]), join(folder, 'all.idx'), {
    dataFile: join(folder, 'data.cdx.gz'),
  });
  expect((await merged(folder)).map((text) => text.split(' ')[0])).toEqual(['com,a)/', 'com,b)/']);
  await expect(merged(folder, { dropPrefixes: ['*.a.com/private/'] })).rejects.toThrow(/cannot have a path/);
});

test('a gzipped index and a !meta ZipNum keep their format in place too', async () => {
  const lines = [line('http://a.com/', undefined, { colour: 'red' }), line('http://b.com/')];
  const packed = fileWith('a.cdx.gz', gzipSync(textOf(lines)));
  await mergeIndexes(packed, packed);
  expect(gunzipSync(readFileSync(packed)).toString()).toBe(textOf(lines));

  const [summary, dataFile] = ['i.idx', 'i.cdx.gz'].map((name) => join(dirname(packed), name));
  await mergeIndexes(packed, summary, { dataFile });
  await mergeIndexes(summary, summary, { dropPrefixes: ['a.com/'] });
  expect(readFileSync(summary, 'utf8')).toMatch(/^!meta/);
  expect(gunzipSync(readFileSync(dataFile)).toString()).toBe(textOf([lines[1]]));
});

test('spaces in a classic line shift no column, and a line that is cut is reported', async () => {
  const rows = [
    'a b text/html 200 X - - 5 77 a.gz',
    'a text/html; charset=x 200 X - - 5 77 a.gz',
    'a text/html 302 X http://a.com/a b - 5 77 a.gz',
    'a text/html 200 X - - 5 77 2020 my.gz',
    'a text/html 200 X - - 5 77',
  ].map((rest, i) => `com,a)/ 202${i} http://a.com/${rest}`);
  const damage = [];
  const path = fileWith('a.cdx', textOf([' CDX N b a m s k r M S V g', ...rows]));
  const json = await written((stream) =>
    mergeIndexes(path, stream, { format: 'json', onDamage: (range) => damage.push(range) }),
  );
  expect(linesOf(json).map((text) => JSON.parse(text))).toMatchObject(
    [
      { url: 'http://a.com/a%20b' },
      { mime: 'text/html; charset=x' },
      { redirect: 'http://a.com/a%20b' },
      { filename: '2020 my.gz' },
    ].map((own) => ({ length: 5, offset: 77, ...own })),
  );
  expect(damage).toHaveLength(1);
});

test('an archive is dropped by the path that it was indexed under', async () => {
  const path = indexOf(
    ['b.warc.gz', 'my%20c.warc.gz', 'x/b.warc.gz'].map((filename) => line('http://a.com/', undefined, { filename })),
  );
  const kept = await written((stream) =>
    mergeIndexes(path, stream, { dropArchives: ['./crawl/b.warc.gz', 'my c.warc.gz'] }),
  );
  expect(linesOf(kept)).toEqual([line('http://a.com/', undefined, { filename: 'x/b.warc.gz' })]);
});

test('Parquet makes no date of a timestamp that is none', async () => {
  const [table, warnings] = [fileWith('a.parquet', ''), []];
  await mergeIndexes(indexOf([line('http://a.com/', '20201399000000')]), table, {
    onWarning: (text) => warnings.push(text),
  });
  expect(warnings.join()).toContain('timestamps that are no dates');
  expect(await written((stream) => mergeIndexes(table, stream))).toContain(' 00000000000000 ');
});

test('a ZipNum with more blocks than are kept in memory lists them all', async () => {
  const lines = inByteOrder(manyLines(18_000));
  const folder = folderWith();
  await mergeIndexes(indexOf(lines), join(folder, 'a.idx'), { linesPerBlock: 1, shardSize: 2 << 20 });
  expect(zipNumText(join(folder, 'a.idx'))).toBe(textOf(lines));
  expect(readdirSync(folder).filter((name) => name.endsWith('.tmp'))).toEqual([]);
});

test('a large sorted file and a collection are converted together', async () => {
  const collection = folderWith();
  await addToCollection(collection, indexOf([line('http://a.a/')]));
  expect(await merged([indexOf(manyLines(12_000)), collection], { format: 'json' })).toHaveLength(12_001);
});
