import { Readable } from 'node:stream';
import { gunzipSync, gzipSync } from 'node:zlib';
import { compress } from '@structured-world/structured-zstd';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { indexArchives, SurtkitError } from '../../src/node.js';
import { gzipped, indexed, noise, offsetsOf, pages, record, zip } from '../support/archives.js';
import { awkward, filesBelow, fileWith, runs, toArray } from '../support/files.js';
import { readFileSync } from 'node:fs';

const injuries = fc.array(
  fc.record({
    kind: fc.constantFrom('flip', 'cut', 'zero', 'insert', 'splice'),
    at: fc.nat(),
    length: fc.integer({ min: 1, max: 1500 }),
  }),
  { minLength: 1, maxLength: 4 },
);

/**
 * Returns the damaged bytes. For each, `origins` has the offset that it had before, or -1 if it is new, and `sources`
 * also has that of a byte that was copied.
 */
function injure(original, list) {
  const intact = Array.from(original, (byte, offset) => ({ byte, origin: offset, source: offset }));
  const foreign = (byte) => ({ byte, origin: -1, source: -1 });
  let cells = intact;
  for (const { kind, at: place, length } of list) {
    const at = place % (cells.length || 1);
    const change = (count, byteOf) =>
      cells.slice(at, at + count).map((cell) => (byteOf(cell.byte) === cell.byte ? cell : foreign(byteOf(cell.byte))));
    if (kind === 'flip') cells = cells.toSpliced(at, 1, ...change(1, (byte) => byte ^ (1 << (length % 8))));
    if (kind === 'zero') cells = cells.toSpliced(at, length, ...change(length, () => 0));
    if (kind === 'cut') cells = cells.toSpliced(at, length);
    if (kind === 'insert') cells = cells.toSpliced(at, 0, ...Array.from(noise(length, at), foreign));
    if (kind === 'splice') {
      const copied = intact.slice((at * 31) % original.length).slice(0, length);
      cells = cells.toSpliced(at, 0, ...copied.map((cell) => ({ ...cell, origin: -1 })));
    }
  }
  return {
    bytes: Buffer.from(cells.map(({ byte }) => byte)),
    origins: cells.map(({ origin }) => origin),
    sources: cells.map(({ source }) => source),
  };
}

/** The ranges from a start of a member to an ending of the same member, where neither belongs to a whole copy of it. */
function brokenMemberRanges(members, { bytes, sources }) {
  const placesOf = (offset) => sources.flatMap((source, at) => (source === offset ? [at] : []));
  return offsetsOf(members).flatMap((offset, i) => {
    const member = members[i];
    const isWholeAt = (at) => at >= 0 && member.equals(bytes.subarray(at, at + member.length));
    const starts = placesOf(offset).filter((start) => !isWholeAt(start));
    // A member's ending is its size, in four bytes.
    const ends = placesOf(offset + member.length - 4)
      .map((at) => at + 4)
      .filter((end) => member.subarray(-4).equals(bytes.subarray(end - 4, end)) && !isWholeAt(end - member.length));
    return starts.flatMap((start) => ends.map((end) => ({ offset: start, length: end - start })));
  });
}

const liesIn = (outer, inner) =>
  outer.offset <= inner.offset && inner.offset + inner.length <= outer.offset + outer.length;

test('random damage to gzip loses no untouched record outside a broken one, lists no broken one, and is reported', async () => {
  const property = fc.asyncProperty(
    fc.integer({ min: 2, max: 12 }),
    fc.constantFrom(0, 6),
    injuries,
    fc.integer({ min: 200, max: 3000 }),
    async (count, level, list, rangeSize) => {
      const records = pages(count);
      const members = records.map((bytes) => gzipSync(bytes, { level }));
      const injured = injure(Buffer.concat(members), list);
      const { bytes, origins } = injured;
      const untouched = offsetsOf(members).flatMap((start, i) => {
        const at = origins.indexOf(start);
        return at !== -1 && members[i].every((_, k) => origins[at + k] === start + k)
          ? [{ offset: at, length: members[i].length }]
          : [];
      });
      fc.pre(untouched.length > 0);
      const path = fileWith('a.warc.gz', bytes);
      const result = await indexed(path);
      const { captures, damage, warnings } = result;

      for (const member of untouched) {
        if (captures.some(({ offset }) => offset === member.offset)) continue;
        // An untouched member is left out only as the payload of a broken one around it, which is reported whole.
        const around = brokenMemberRanges(members, injured).filter((outer) => liesIn(outer, member));
        expect(around.some((outer) => damage.some((lost) => liesIn(lost, outer)))).toBe(true);
      }
      for (const { url, offset, length } of captures)
        expect(gunzipSync(bytes.subarray(offset, offset + length)).equals(records[url.split('/').at(-1)])).toBe(true);
      const unaccounted = bytes.length - [...captures, ...damage].reduce((sum, { length }) => sum + length, 0);
      if (warnings.length === 0) expect(unaccounted).toBe(0);
      else expect(unaccounted).toBeLessThan(16 * list.length);
      expect(await indexed(path, { rangeSize })).toEqual(result);
    },
  );
  await fc.assert(property, runs(300));
});

test('random damage to any container ends in captures or a clear error, the same in any ranges', async () => {
  const samples = filesBelow(awkward(''))
    .filter((path) => !/json|large/.test(path))
    .map((path) => readFileSync(path));
  const property = fc.asyncProperty(
    fc.nat(samples.length - 1),
    injuries,
    fc.integer({ min: 200, max: 3000 }),
    fc.boolean(),
    async (sample, list, rangeSize, postAppend) => {
      const { bytes } = injure(samples[sample], list);
      const path = fileWith('a', bytes);
      const outcome = (options) =>
        indexed(path, { postAppend, ...options }).catch((error) =>
          error instanceof SurtkitError ? error.message : Promise.reject(error),
        );
      const whole = await outcome({});
      for (const { offset, length } of [...(whole.captures ?? []), ...(whole.damage ?? [])])
        expect(offset + length).toBeLessThanOrEqual(bytes.length);
      expect(await outcome({ rangeSize })).toEqual(whole);
    },
  );
  await fc.assert(property, runs(400));
});

describe('an archive inside a payload', () => {
  const [before, after] = [record({ url: 'http://a.com/before' }), record({ url: 'http://a.com/after' })];
  const holding = (body) => record({ url: 'http://a.com/inner.warc.gz', body });
  const urlsIn = async (bytes) =>
    (await indexed(fileWith('a', bytes), { rangeSize: 700 })).captures.map(({ url }) => url.slice(7));

  test('is not listed', async () => {
    expect(await urlsIn(gzipped([before, holding(gzipped(pages(9))), after], 0))).toEqual([
      'a.com/before',
      'a.com/inner.warc.gz',
      'a.com/after',
    ]);
  });

  test('is what intact members count as when the start and the end of another lie around them', async () => {
    const outer = gzipSync(record({ body: noise(3000) }), { level: 0 });
    const lost = Buffer.concat([outer.subarray(0, 1000), gzipped(pages(1)), outer.subarray(1000)]);
    const { captures, damage } = await indexed(fileWith('a', Buffer.concat([gzipSync(before), lost, gzipSync(after)])));
    expect(captures.map(({ url }) => url)).toEqual(['http://a.com/before', 'http://a.com/after']);
    expect(damage).toMatchObject([{ offset: gzipSync(before).length, length: lost.length }]);
  });

  test('is not listed when the outer member is corrupt', async () => {
    const outer = gzipSync(holding(gzipped(pages(9))), { level: 0 });
    outer[2000] ^= 1;
    expect(await urlsIn(Buffer.concat([gzipSync(before), outer, gzipSync(after)]))).toEqual([
      'a.com/before',
      'a.com/after',
    ]);
  });

  test.each([
    ['gzip', (bytes) => gzipSync(bytes, { level: 0 }), gzipped(pages(9))],
    ['plain', (bytes) => bytes, Buffer.concat(pages(9))],
  ])('is not listed when the %s file is cut in it', async (_, pack, inner) => {
    expect(await urlsIn(Buffer.concat([pack(before), pack(holding(inner)).subarray(0, 3000)]))).toEqual([
      'a.com/before',
    ]);
  });

  test('is listed as uncertain when the outer head is gone', async () => {
    const { damage, captures } = await indexed(
      fileWith('a', Buffer.concat([before, holding(Buffer.concat(pages(3))).fill(0, 0, 200), after])),
    );
    expect(captures).toHaveLength(5);
    expect(damage[0].uncertain.offset).toBe(captures[1].offset);
  });
});

test.each([
  ['plain', async (bytes) => bytes],
  ['gzip', async (bytes) => gzipSync(bytes)],
  ['zstd', (bytes) => compress(bytes, 3, true)],
])('a %s file that starts in a record and has another cut', async (_, pack) => {
  const parts = await Promise.all(pages(5).map(pack));
  const stored = [parts[0].subarray(50), parts[1], parts[2].subarray(0, 150), parts[3], parts[4]];
  const offsets = offsetsOf(stored);
  const { captures, damage } = await indexed(fileWith('a', Buffer.concat(stored)));
  expect(captures.map(({ offset }) => offset)).toEqual([offsets[1], offsets[3], offsets[4]]);
  expect(damage).toMatchObject([0, 2].map((i) => ({ offset: offsets[i], length: stored[i].length })));
});

test.each([
  ['WARC', (url, body) => record({ url, body })],
  ['gzipped WARC', (url, body) => gzipSync(record({ url, body }))],
  [
    'ARC',
    (url, body) =>
      Buffer.concat([
        Buffer.from(`${url} 192.0.2.1 20200102030405 application/zip ${body.length}\n`),
        body,
        Buffer.from('\n'),
      ]),
  ],
])('after cut ZIP downloads in a %s, every intact record is listed', async (_, pack) => {
  const property = fc.asyncProperty(
    fc.uniqueArray(fc.integer({ min: 1, max: 11 }), { minLength: 1, maxLength: 3 }),
    fc.nat(),
    async (cut, seed) => {
      const whole = Array.from({ length: 12 }, (_, i) =>
        pack(
          `http://a.com/${i}.zip`,
          Buffer.concat([Buffer.from('PK\x03\x04'), noise(3000 + ((seed + i * 7919) % 20_000), seed + i)]),
        ),
      );
      const parts = whole.map((bytes, i) => (cut.includes(i) ? bytes.subarray(0, 400 + ((seed >> i) % 2000)) : bytes));
      const { captures, damage } = await indexed(fileWith('a', Buffer.concat(parts)));
      expect(captures.map(({ offset }) => offset)).toEqual(offsetsOf(parts).filter((_, i) => !cut.includes(i)));
      expect(damage.length).toBeGreaterThan(0);
    },
  );
  // Seeded apart from the fuzz run: a cut plain record whose declared end falls on a later one's cannot be told.
  await fc.assert(property, { numRuns: 60, seed: 1 });
});

test('a cut record is not taken for whole because its declared end falls into a later separator', async () => {
  const [a, b, c] = pages(3);
  const cut = record({ body: noise(5000) }).subarray(0, -b.length - 2);
  expect((await indexed(fileWith('a', Buffer.concat([a, cut, b, c])))).captures.map(({ url }) => url.at(-1))).toEqual([
    '0',
    '1',
    '2',
  ]);
});

test('a plain file whose first record is spoilt and holds a gzipped archive is still plain', async () => {
  const bytes = Buffer.concat([record({ body: gzipped(pages(9, 'inner.example')) }).fill(0, 0, 1), ...pages(2)]);
  expect((await indexed(fileWith('a', bytes))).captures.map(({ url }) => url)).toEqual([
    'http://example.com/0',
    'http://example.com/1',
  ]);
});

// Quadratic recovery would far outlast the test's time limit.
test.each([
  ['\x1f\x8b\x08\0'],
  ['WARC/1.0\r\n'],
  ['WARC/1.0\r\nWARC-Type: resource\r\nContent-Length: 99999999\r\n\r\n'],
])('a megabyte of false starts %j is passed', async (unit) => {
  const pack = unit.startsWith('WARC') ? (bytes) => bytes : gzipSync;
  const junk = Buffer.from(`${unit.repeat((1 << 20) / unit.length)}\r\n\r\n`, 'latin1');
  const { captures } = await indexed(
    fileWith('a', Buffer.concat([pack(record()), junk, pack(record({ url: 'http://last.example/' }))])),
  );
  expect(captures.at(-1).url).toBe('http://last.example/');
});

test('without onDamage, damage is thrown after the last capture; with strict, at once', async () => {
  for (const [options, count] of [
    [{}, 4],
    [{ strict: true }, 1],
  ]) {
    const captures = [];
    const reading = async () => {
      for await (const capture of indexArchives(awkward('corrupt-member.warc.gz'), options)) captures.push(capture);
    };
    await expect(reading()).rejects.toMatchObject({ code: 'damaged', offset: 687 });
    expect(captures).toHaveLength(count);
  }
});

test('a head of up to 1 MiB is read, and a longer one reported', async () => {
  const withUrl = (length) => record({ url: `http://a.com/${'a'.repeat(length)}` });
  const { captures, damage } = await indexed(
    fileWith('a', gzipped([withUrl(1_000_000), withUrl(1_100_000), withUrl(1)])),
  );
  expect(captures.map(({ url }) => url.length - 13)).toEqual([1_000_000, 1]);
  expect(damage).toMatchObject([{ cause: expect.stringContaining('limit of 1 MiB') }]);
});

test.each([
  ['text', 'hello\n', /not a web archive/],
  ['gzipped text', gzipSync('hello\n'), /not a web archive/],
  ['twice gzipped WARC', gzipSync(gzipped(pages(9)), { level: 0 }), /compressed twice/],
  [
    'one stream whose first length is too long',
    gzipSync(Buffer.concat([record({ lengthError: 30 }), record()])),
    /no offsets/,
  ],
  ['bzip2', 'BZh91AY&SY', /bzip2 compression is not supported; decompress/],
  ['a plain page', '<!DOCTYPE html><p>hi', /does not say where and when/],
])('%s is refused', async (_, content, message) => {
  await expect(toArray(indexArchives(fileWith('a.warc', content)))).rejects.toThrow(message);
});

describe('a deflated ZIP entry', () => {
  const records = pages(400);

  test('that is corrupt keeps the records before the fault, and the rest is reported', async () => {
    const bytes = Buffer.from(await zip({ 'a.warc': Buffer.concat(records), 'b.warc': record() }, 6));
    const { captures, damage } = await indexed(fileWith('a.zip', bytes.fill(0xff, 150_000, 220_000)));
    expect(captures.slice(0, 100).map(({ offset }) => offset)).toEqual(offsetsOf(records).slice(0, 100));
    expect(captures.at(-1).filename).toBe('a.zip#b.warc');
    expect(damage.at(-1).offset + damage.at(-1).length).toBe(Buffer.concat(records).length);
  });

  test('that fails its checksum is reported', async () => {
    const bytes = Buffer.from(await zip({ 'a.warc': Buffer.concat(records) }, 6));
    bytes[bytes.lastIndexOf('PK\x01\x02') + 16] ^= 1;
    const { damage } = await indexed(fileWith('a.zip', bytes));
    expect(damage).toMatchObject([{ offset: 0, cause: expect.stringContaining('checksum') }]);
  });
});

describe('in a plain file', () => {
  const [a, b, c] = pages(3);
  const urlsAndDamage = async (input) => {
    const { captures, damage } = await indexed(input);
    return [captures.map(({ url }) => url.slice(7)), damage.length > 0];
  };
  const sized = (body) => record({ http: `HTTP/1.1 200 OK\r\nContent-Length: ${body.length}`, body });
  const large = record({ body: noise(100_000) });
  const stored = record({ body: Buffer.concat(pages(9, 'inner.example')) });

  test.each([
    ['zeros from one head into the next', Buffer.concat([b, b]).fill(0, 30, b.length + 30)],
    ['a spoilt type', record({ type: 'respomse', http: 'HTTP/1.1 200 OK' })],
    ['no type', record({ fields: { 'WARC-Type': undefined } })],
    ['a text cut after an empty line', record({ body: 'one\n\ntwo, and more' }).subarray(0, -17)],
    ['a few bytes missing', Buffer.from(sized('x'.repeat(200)).toString().replace(/x{50}/, ''))],
    ['a page cut just after its heads', large.subarray(0, -100_004)],
    ['a stored archive with a hole', Buffer.concat([stored.subarray(0, 1500), stored.subarray(2500)])],
  ])('%s is reported, and costs no other record', async (_, bytes) => {
    expect(await urlsAndDamage(fileWith('a', Buffer.concat([a, bytes, c])))).toEqual([
      ['example.com/0', 'example.com/2'],
      true,
    ]);
  });

  test('a cut stored archive is passed far into a stream', async () => {
    const parts = [record({ body: Buffer.alloc(40 << 20) }), stored.subarray(0, 1500), ...pages(30)];
    expect((await urlsAndDamage(Readable.from(parts)))[0]).toHaveLength(31);
  });
});

test('a ZIP entry without its header is reported, and the others are read', async () => {
  const bytes = Buffer.from(await zip({ 'a.warc': record(), 'b.warc': record() }));
  const header = bytes.lastIndexOf('PK\x03\x04');
  expect(await indexed(fileWith('a.zip', bytes.fill(0, header, header + 30)))).toMatchObject({
    captures: [{ filename: 'a.zip#a.warc' }],
    damage: [{ file: expect.stringContaining('#b.warc'), length: record().length }],
  });
});
