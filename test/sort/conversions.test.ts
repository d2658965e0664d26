import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Writable } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseCdxj } from '../../src/cdx/cdxj.js';
import { isOrdinaryCdxj, isOrdinaryJson, lossInCdxj, lossInJson } from '../../src/cdx/exactness.js';
import { CDX11, parseLegend } from '../../src/cdx/legend.js';
import { IndexLine } from '../../src/cdx/line.js';
import { mergeIndexes, openIndex, rekeyIndexes, writeCaptures } from '../../src/node.js';
import { LOSS_IN_TABLE, lossInClassic } from '../../src/formats/losses.js';
import { writeIndexLines } from '../../src/formats/write-captures.js';
import { fileWith, folderWith, surtkit, textOf } from '../support/files.js';
import { indexOf, line, manyLines } from '../support/indexes.js';

const bytesOf = (lines) => Buffer.from(textOf(lines), 'latin1');

/** Runs a job that writes to a stream. Its text has one character for each byte. */
async function outcome(job, streamProperties = {}) {
  const chunks = [];
  const damage = [];
  const warnings = [];
  const write = (chunk, _, done) => {
    chunks.push(chunk);
    done();
  };
  const reports = { onDamage: (range) => damage.push(range), onWarning: (text) => warnings.push(text) };
  await job(Object.assign(new Writable({ write }), streamProperties), reports);
  const bytes = Buffer.concat(chunks);
  return { bytes, text: bytes.toString('latin1'), damage, warnings };
}

const merged = (input, options = {}) =>
  outcome((stream, reports) => mergeIndexes(input, stream, { ...reports, ...options }));

const WRITERS = {
  merge: (text, format) => merged(fileWith('a.cdxj', bytesOf([text])), { format }),
  lookup: (text, format) =>
    outcome((stream, reports) => writeIndexLines([[IndexLine.parse(text)]], stream, { ...reports, format })),
};

async function thereAndBack(text, format, writer = WRITERS.merge) {
  const there = await writer(text, format);
  const back = await merged(fileWith('table', there.bytes));
  return { ...there, back: back.text.slice(0, -1), damage: [...there.damage, ...back.damage] };
}

const CLASSIC = 'com,a)/ 20200102030405 http://a.com/ text/html 200 AAAA - - 100 0 a.warc.gz';

describe('metadata lines', () => {
  const metadata = ['!meta {"by": "me"}', '# a comment', '@alias http://old.com/ http://a.com/', '@context ["x"]'];
  const source = () => fileWith('a.cdx', textOf([CLASSIC, ...metadata]));

  test.each(['a.cdxj', 'a.cdx'])('are kept in %s, which can still be searched', async (name) => {
    for (const job of [mergeIndexes, rekeyIndexes]) {
      const path = join(folderWith(), name);
      const dialect = job === rekeyIndexes ? 'pywb' : undefined;
      await job(source(), path, { dialect, onDamage: ({ cause }) => expect.fail(cause) });
      expect(readFileSync(path, 'utf8')).toContain(textOf(metadata));
      const index = await openIndex(path);
      expect(await index.lookup('a.com').toArray()).toHaveLength(1);
      await index.close();
    }
  });

  test.each(['a.idx', 'a.json', 'a.csv', 'a.parquet'])('are reported for %s', async (name) => {
    const path = join(folderWith(), name);
    const { status, stderr } = surtkit(['merge', source(), '-o', path]);
    expect(status).toBe(3);
    expect(String(stderr)).toContain(`offset ${CLASSIC.length + 1}: the output has no place for metadata`);
    expect((await merged(path)).text).toMatch(/^com,a\)\/ .*\n$/);
  });

  test('do not replace an index by themselves', async () => {
    await expect(mergeIndexes(fileWith('a.cdx', textOf(metadata)), indexOf(manyLines(9)))).rejects.toThrow(
      /no capture/,
    );
  });
});

describe.each([mergeIndexes, rekeyIndexes])('in place, $name keeps', (job) => {
  const options = job === rekeyIndexes ? { dialect: 'pywb' } : {};
  const rewrite = (path, others = []) => job([path, ...others], path, options);
  const cdxj = line('http://a.com/', undefined, { colour: 'red' });

  test.each([
    ['a.cdx', [cdxj]],
    ['a.json', [cdxj]],
    ['a.cdxj', [' CDX N b a m s k r M S V g', CLASSIC]],
    ['a.cdx', ['com,a)/ 2020 http://a.com/ text/html 200 sha1:A - 0 a.warc.gz']],
    ['a.cdx', [`${CLASSIC} 5 7 b.warc.gz`]],
    ['a.cdx', [' CDX a b g u', 'http://a.com/ 2020 a.warc.gz <urn:x>']],
    ['a.txt', ['{"urlkey":"com,a)/","timestamp":"2020","url":"http://a.com/"}']],
  ])('%s with %j, plain or gzipped', async (name, lines) => {
    const plain = fileWith(name, textOf(lines));
    await rewrite(plain);
    expect(readFileSync(plain, 'utf8')).toBe(textOf(lines));
    for (const packed of [name, `${name}.gz`].map((name) => fileWith(name, gzipSync(textOf(lines))))) {
      await rewrite(packed);
      expect(gunzipSync(readFileSync(packed)).toString()).toBe(textOf(lines));
    }
  });

  test('its format when another input has another', async () => {
    const path = fileWith('a.cdx', textOf([cdxj]));
    await rewrite(path, [fileWith('b.cdx', textOf([CLASSIC]))]);
    expect(readFileSync(path, 'utf8')).toContain(cdxj);
  });

  test('classic lines in a ZipNum', async () => {
    const block = gzipSync(textOf([CLASSIC]));
    const path = fileWith('c.idx', `com,a)/ 20200102030405\tc.cdx.gz\t0\t${block.length}\t1\n`);
    writeFileSync(join(dirname(path), 'c.cdx.gz'), block);
    await rewrite(path);
    const shard = readFileSync(path, 'utf8').split('\t')[1];
    expect(gunzipSync(readFileSync(join(dirname(path), shard))).toString()).toBe(textOf([CLASSIC]));
  });
});

test('a legend in the middle of a file holds for all the lines after it', async () => {
  const later = Array.from({ length: 100_000 }, (_, i) => `com,b)/${i} 2020 b.warc.gz`);
  const path = fileWith('a.cdx', textOf([' CDX N b a', 'com,a)/ 2020 http://a.com/', ' CDX N b g', ...later]));
  expect((await merged(path)).text.match(/"filename"/g)).toHaveLength(later.length);
});

describe.each(Object.keys(WRITERS))('odd values through %s', (name) => {
  const odd = (members, position = 'com,e)/ 20200101000000') => `${position} {"url": "http://e.com/"${members}}`;
  test.each([
    [odd(', "filename": " a.warc.gz "'), 'json csv parquet'],
    [odd(', "mime": "c\\u0000d"'), 'json csv parquet'],
    [odd(', "mime": ""'), 'json csv parquet'],
    [odd(', "mime": "a\\r\\nb"'), 'json csv parquet'],
    [odd(', "mime": "\\ud800"'), 'json csv'],
    [odd(', "status": "99999"'), 'json csv cdx'],
    [odd(', "timestamp": "1999", "urlkey": "zzz"'), 'csv'],
    [odd(', "redirect": ["a"], "extra": "x"'), 'json csv'],
    [odd(', "id": 12345678901234567890'), ''],
    [odd(', "f": 1.0'), ''],
    [odd(', "a": "1", "a": "2"'), ''],
    [odd('', 'com,e)/caf\xe9 20200101000000'), ''],
    [odd('', 'com,e)/ 2020'), 'json csv cdx'],
    [odd('', 'com,e)/ 20200101000060'), 'json csv cdx'],
    [odd('', 'com,e)/ 20200101000000000'), 'json csv cdx'],
  ])('%s is kept by "%s", and reported by the others', async (text, keepers) => {
    for (const format of ['json', 'csv', 'cdx', 'parquet']) {
      const { back, damage } = await thereAndBack(text, format, WRITERS[name]);
      if (keepers.includes(format)) expect([back, damage], format).toEqual([text, []]);
      else expect(damage, format).toHaveLength(1);
    }
  });
});

test('URLs in Latin-1 stay apart, whichever format they come in', async () => {
  const shapes = [
    (url) => `com,e)/ 2020 {"url": "${url}"}`,
    (url) => `com,e)/ 2020 ${url} text/html 200 A 5`,
    (url) => `{"urlkey":"com,e)/","timestamp":"2020","url":"${url}"}`,
  ];
  for (const shape of shapes) {
    const path = fileWith('a', bytesOf(['http://e.com/\xe8', 'http://e.com/\xe9'].map(shape)));
    const { text, damage } = await merged(path, { format: 'json' });
    expect(text.match(/e\.com\/[^"]*/g)).toEqual(['e.com/%E8', 'e.com/%E9']);
    expect(damage).toMatchObject([{ offset: 0, length: readFileSync(path).length - 1 }]);
  }
  await expect(merged(fileWith('a.csv', bytesOf(['urlkey,timestamp,url', 'a)/,2020,\xe9'])))).rejects.toThrow(/UTF-8/);
});

test('writeCaptures reports what a format changes, and refuses what is no line', async () => {
  const capture = { urlkey: 'com,a)/', timestamp: '2020', url: 'http://a.com/', filename: 'my a.warc' };
  const lossesIn = async (format, changes) =>
    (await outcome((stream, reports) => writeCaptures([{ ...capture, ...changes }], stream, { ...reports, format })))
      .damage.length;
  for (const format of ['cdxj', 'json', 'csv']) expect(await lossesIn(format)).toBe(0);
  for (const format of ['cdx', 'parquet']) expect(await lossesIn(format)).toBe(1);
  expect(await lossesIn('json', { extra: { id: 2 ** 64 } })).toBe(1);
  await expect(lossesIn('cdxj', { urlkey: 'a\nb' })).rejects.toThrow(/urlkey must be/);
  await expect(lossesIn('cdxj', { timestamp: 'now' })).rejects.toThrow(/timestamp must be/);
});

test.each(['cdxj', 'cdx', 'cdx9', 'json', 'csv'])(
  '%s that is cut in its last line is never taken for whole',
  async (format) => {
    const lines = [line('http://a.com/'), line('http://b.com/', undefined, { filename: 'b.warc.gz', note: 'x}y' })];
    const { text } = await merged(indexOf(lines), { format });
    const whole = await merged(fileWith('a', text));
    expect(await merged(fileWith('a', text.slice(0, -1)))).toEqual(whole);
    for (let end = text.lastIndexOf('\n', text.length - 2) + 2; end < text.length - 1; end++) {
      const cut = text.slice(0, end);
      // A row that stops at its last comma is the same as a whole row without further fields.
      if (format === 'csv' && cut.endsWith('.gz,')) continue;
      const faults = await merged(fileWith('a', cut)).then(
        ({ damage }) => damage,
        (error) => [error],
      );
      expect(faults, cut).toHaveLength(1);
    }
  },
);

test('a terminal gets no control character from an index', async () => {
  const stored = 'com,a)/\xc2\x9b 2020 {"url": "http://a.com/\x1b[2J"}';
  for (const format of [undefined, 'cdxj', 'cdx', 'csv', 'json']) {
    const job = (stream) => writeIndexLines([[IndexLine.parse(stored)]], stream, { format });
    expect((await outcome(job, { isTTY: true })).text).toMatch(/^[ -~\n]+\[2J[ -~\n]+$/);
    expect((await outcome(job)).text).toContain('\x9b');
  }
});

describe('arbitrary lines', () => {
  const pieces = [
    'a',
    'a',
    'a',
    '1',
    ' ',
    '\t',
    '\r',
    '\n',
    '\0',
    '\x7f',
    '"',
    "'",
    ',',
    '=',
    '\\',
    '{',
    '}',
    '|',
    ':',
  ];
  const text = fc.string({ unit: fc.constantFrom(...pieces, 'é', '\xa0', '\ufeff', '\ud800', '😀'), maxLength: 3 });
  const value = fc.oneof(
    { weight: 3, arbitrary: text.map((text) => JSON.stringify(text)) },
    { weight: 3, arbitrary: fc.constantFrom('"200"', '"abc"', '"007"', '"99999"', '"sha256:a"', '"sha1:A"', '"\xff"') },
    fc.constantFrom('200', '1.0', '1.5', '-0', '1e400', '12345678901234567890', 'null', 'true', '[1]', '{"a":"b"}'),
  );
  const names = 'mime status digest length filename redirect charset urlkey timestamp extra __proto__ url'.split(' ');
  const members = fc.array(fc.tuple(fc.constantFrom(...names), value), { maxLength: 3 });
  const key = fc.constantFrom('com,a)/', 'com,a)/', 'com,a)/', '=a', "'a", 'a"b', 'a\x7f', 'a\xa0', 'é', 'a\xff');
  const timestamp = fc.oneof(
    { weight: 3, arbitrary: fc.constant('20200102030405') },
    fc.constantFrom('2020', '20210229000000', '20200102030460', '20200102030405000', '20200102030405123'),
  );
  // The character U+00FF stands for a byte that is no UTF-8.
  const toBytes = (text) => Buffer.from(text).toString('latin1').replaceAll('\xc3\xbf', '\xff');
  const parts = fc.record({ key, timestamp, members: members.map((rest) => [['url', '"http://a.com/"'], ...rest]) });
  const lineOf = ({ key, timestamp, members }) =>
    toBytes(`${key} ${timestamp} {${members.map(([name, value]) => `"${name}": ${value}`).join(', ')}}`);

  /** A value's JSON, in one spelling. A number keeps its own, and counts as text in a field of numbers. */
  function spelling([name, json], format) {
    if (/^-?\d/.test(json)) return [name, name === 'status' || name === 'length' ? `"${json}"` : json];
    const plain = JSON.stringify(JSON.parse(json));
    return [name, format === 'cdx' && name === 'digest' ? plain.replace('sha1:', '') : plain];
  }

  test.each(['cdxj', 'json', 'csv', 'cdx', 'parquet'])('come back from %s, or are reported', async (format) => {
    let keptLines = 0;
    const property = fc.asyncProperty(parts, fc.constantFrom(...Object.keys(WRITERS)), async (given, writer) => {
      const { back, damage, warnings } = await thereAndBack(lineOf(given), format, WRITERS[writer]);
      if (damage.length > 0) return;
      keptLines++;
      if (back === lineOf(given)) return;
      const [key, timestamp] = back.split(' ');
      expect([key, timestamp]).toEqual([toBytes(given.key), given.timestamp]);
      const fields = JSON.parse(Buffer.from(back.slice(back.indexOf(' {')), 'latin1').toString());
      const got = Object.entries(fields).map(([name, value]) => spelling([name, JSON.stringify(value)], format));
      for (const member of given.members) {
        const isKept = got.some((own) => isDeepStrictEqual(own, spelling(member, format)));
        expect(isKept || warnings.join().includes(member[0]), member[0]).toBe(true);
      }
    });
    await fc.assert(property, { seed: 13, numRuns: 250 });
    expect(keptLines).toBeGreaterThan(30);
  });

  test('lose nothing if they pass for ordinary', () => {
    const isOrdinary = (given) => isOrdinaryCdxj(lineOf(given));
    const samples = fc.sample(parts, { seed: 13, numRuns: 20_000 });
    expect(samples.filter(isOrdinary).length).toBeGreaterThan(1000);
    for (const text of samples.filter(isOrdinary).map(lineOf)) {
      const capture = parseCdxj(text);
      const inTables = Object.values(LOSS_IN_TABLE).map((lossOf) => lossOf(capture));
      const losses = [lossInCdxj(text), lossInClassic(capture, parseLegend(CDX11)), ...inTables];
      expect(losses.filter(Boolean), text).toEqual([]);
    }
    const objects = samples.map(({ key, timestamp, members }) => {
      const rest = members.map(([name, value]) => `"${name}":${value}`);
      return `{"urlkey":${JSON.stringify(key)},"timestamp":"${timestamp}",${rest.join()}}`;
    });
    expect(new Set(objects.filter(isOrdinaryJson).map(lossInJson))).toEqual(new Set([undefined]));
  });
});

test('tables are read as other programs save them, or refused with the cause', async () => {
  const object = '{"urlkey":"com,a)/","timestamp":"2020","url":"http://a.com/","status":200.0}';
  expect(await merged(fileWith('a.json', object))).toMatchObject({
    text: 'com,a)/ 2020 {"url": "http://a.com/", "status": "200"}\n',
    damage: [],
  });
  await expect(merged(fileWith('a.json', `[\n${object}\n]`))).rejects.toThrow(/JSON array/);
  const csv = ',urlkey,timestamp,url\n0,a)/,2020,http://a/\n';
  expect((await merged(fileWith('a.csv', csv))).warnings).toEqual([expect.stringMatching(/without a heading/)]);
  await expect(merged(fileWith('a.csv', `${csv},Total,2020,\n`))).rejects.toThrow(/row 3, "Total"/);
  await expect(merged(fileWith('a.csv', `${csv}1,,,http://b/\n`))).rejects.toThrow(/row 3/);
});
