import { createHash } from 'node:crypto';
import { createReadStream, readFileSync, utimesSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { Readable } from 'node:stream';
import { gunzipSync, gzipSync } from 'node:zlib';
import { compress } from '@structured-world/structured-zstd';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { openArchive, readPayload } from '../../src/node.js';
import { FREEZE_DRY, gzipped, indexed, noise, offsetsOf, pages, record, zip } from '../support/archives.js';
import { awkward, fileWith, filesBelow, runs, toArray } from '../support/files.js';
import { serveFolder } from '../support/http.js';

const bytesOf = async (pieces) => Buffer.concat(await toArray(pieces));
const sha1 = (bytes) => createHash('sha1').update(bytes).digest('hex');
const ignore = () => undefined;

const SOURCES = {
  file: async (path) => path,
  HTTP: async (path) => `${(await serveFolder(dirname(path))).url}/${basename(path)}`,
  Blob: async (path) => new File([readFileSync(path)], basename(path)),
  bytes: async (path) => readFileSync(path),
  'Node stream': async (path) => createReadStream(path),
  'web stream': async (path) => Readable.toWeb(createReadStream(path)),
  'stored WACZ': async (path) => fileWith('a.wacz', await zip({ 'archive/a.warc': readFileSync(path) })),
  'deflated WACZ': async (path) => fileWith('a.wacz', await zip({ 'archive/a.warc': readFileSync(path) }, 1)),
};
const CONTAINERS = {
  plain: async (bytes) => bytes,
  gzip: async (bytes) => gzipSync(bytes, { level: 1 }),
  zstd: async (bytes) => Buffer.from(await compress(bytes, 1)),
};

describe.each(Object.keys(SOURCES))('from a %s', (source) => {
  // The third payload is too large to be held, and so is read again.
  const bodies = [Buffer.from('first'), Buffer.alloc(0), noise(5 << 20), Buffer.from('ends in line ends\r\n\r\n')];
  const records = bodies.map((body, i) => record({ url: `http://a.com/${i}`, body }));

  test.each(Object.keys(CONTAINERS))('%s records come with their place, payload and bytes', async (container) => {
    const stored = await Promise.all(records.map(CONTAINERS[container]));
    const path = fileWith('a.warc', Buffer.concat(stored));
    const separator = container === 'plain' ? 4 : 0;
    const expected = bodies.map((body, i) => ({
      url: `http://a.com/${i}`,
      offset: offsetsOf(stored)[i],
      status: 200,
      hashes: [body, records[i], stored[i].subarray(0, stored[i].length - separator)].map(sha1),
    }));
    const describeRecord = async (found) => ({
      url: found.url,
      offset: found.offset,
      status: found.http.status,
      hashes: [await bytesOf(found.payload()), await bytesOf(found.bytes()), await bytesOf(found.storedBytes())].map(
        sha1,
      ),
    });

    const archive = await openArchive(await SOURCES[source](path));
    const inOrder = [];
    for await (const found of archive.records()) inOrder.push(await describeRecord(found));
    expect(inOrder).toEqual(expected);
    for (const one of expected.toReversed())
      expect(await describeRecord(await archive.recordAt(one.offset))).toEqual(one);
    await archive.close();
  });
});

test.each(filesBelow(awkward('')).filter((path) => /\.(?:w?arc|gz|zst)$/.test(path)))(
  'the records and the damage of %s are those that the indexer sees',
  async (path) => {
    const expected = await indexed(path, { records: 'all' }).catch(({ message }) => message);
    const damage = [];
    const reading = openArchive(path, { onDamage: (range) => damage.push(range) }).then((archive) =>
      toArray(archive.records()),
    );
    if (typeof expected === 'string') return expect(reading).rejects.toThrow(expected);
    // The indexer also reports sound records that lack what a line needs.
    const isUnlisted = ({ cause }) => cause.startsWith('record has no');
    const places = [...expected.captures, ...expected.damage.filter(isUnlisted)].sort((a, b) => a.offset - b.offset);
    expect((await reading).map(({ offset, length }) => [offset, length])).toEqual(
      places.map(({ offset, length }) => [offset, length]),
    );
    expect(damage).toEqual(expected.damage.filter((range) => !isUnlisted(range)));
  },
);

test('without onDamage, damage is thrown after the last record', async () => {
  const archive = await openArchive(gzipped(pages(3)).subarray(0, -20));
  const urls = [];
  const reading = async () => {
    for await (const { url } of archive.records()) urls.push(url);
  };
  await expect(reading()).rejects.toMatchObject({ code: 'damaged' });
  expect(urls).toHaveLength(2);
});

test('headers keep their repeats, their order and their folded lines', async () => {
  const http =
    'HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 404 Nope\r\nSet-Cookie: a=1\r\nX-Long: one\r\n two: 2\r\nset-cookie : b=caf\xc3\xa9';
  const fields = { 'WARC-Concurrent-To': '<urn:1>\r\nWARC-Concurrent-To: <urn:2>' };
  const found = await (await openArchive(record({ http, fields }))).recordAt(0);
  expect([found.headers.firstLine, found.headers.getAll('warc-concurrent-to')]).toEqual([
    'WARC/1.1',
    ['<urn:1>', '<urn:2>'],
  ]);
  expect([found.http.status, found.http.headers.get('SET-COOKIE'), await found.text()]).toEqual([404, 'a=1', 'hello']);
  expect([...found.http.headers]).toEqual([
    ['Set-Cookie', 'a=1'],
    ['X-Long', 'one two: 2'],
    ['set-cookie', 'b=café'],
  ]);
});

test('a package of several archives is read through, and needs a name for one offset', async () => {
  const archive = await openArchive(
    fileWith('p.wacz', await zip({ 'archive/a.warc': pages(1)[0], 'archive/b.warc': record() })),
  );
  expect((await toArray(archive.records())).map(({ filename }) => filename)).toEqual([
    'p.wacz#archive/a.warc',
    'p.wacz#archive/b.warc',
  ]);
  expect(await (await archive.recordAt(0, 'b.warc')).text()).toBe('hello');
  await expect(archive.recordAt(0)).rejects.toThrow(/name one of the package's archives/);
});

describe.each(['plain', 'gzip'])('a %s record that is too large for a stream to look back over', (container) => {
  const body = noise(40 << 20);
  const pack = (bytes) => (container === 'gzip' ? gzipSync(bytes, { level: 0 }) : bytes);
  const parts = [record(), record({ body }), record({ body: 'last' })].map(pack);

  test.each(['whole', 'in part', 'not at all'])('can be read %s, and the next follows', async (how) => {
    const seen = [];
    for await (const found of (await openArchive(Readable.from(parts))).records()) {
      if (found.length !== undefined) seen.push(await found.text());
      else if (how === 'whole') expect(sha1(await bytesOf(found.payload()))).toBe(sha1(body));
      else if (how === 'in part') for await (const piece of found.payload()) if (piece.length > 0) break;
    }
    expect(seen).toEqual(['hello', 'last']);
  });

  test('fails at its end if it is cut, and is reported', async () => {
    const damage = [];
    const stream = Readable.from([parts[0], parts[1].subarray(0, -1000)]);
    for await (const found of (await openArchive(stream, { onDamage: (range) => damage.push(range) })).records()) {
      if (found.length === undefined) await expect(bytesOf(found.payload())).rejects.toThrow(/cut short/);
    }
    expect(damage).toMatchObject([{ offset: parts[0].length, length: parts[1].length - 1000 }]);
  });
});

describe('a wrong Content-Length', () => {
  const digestFields = (block, kind) =>
    ({
      none: { 'WARC-Payload-Digest': undefined },
      payload: {},
      block: {
        'WARC-Payload-Digest': undefined,
        'WARC-Block-Digest': `sha256:${createHash('sha256').update(block).digest('base64')}`,
      },
    })[kind];
  const sized = (body, digest, lengthError = 0) => {
    const http = `HTTP/1.1 200 OK\r\nContent-Length: ${body.length}`;
    const fields = digestFields(Buffer.concat([Buffer.from(`${http}\r\n\r\n`), body]), digest);
    return record({ url: 'http://a.com/odd', http, body, fields, lengthError });
  };
  const around = (middle, container) => {
    const records = [record(), middle, record()];
    return fileWith('a.warc', container === 'gzip' ? gzipped(records, 1) : Buffer.concat(records));
  };

  test('is mended for the digest in the line and for the payload alike', async () => {
    const property = fc.asyncProperty(
      fc.constantFrom('plain', 'gzip'),
      fc.constantFrom('none', 'payload', 'block'),
      fc.oneof(fc.integer({ min: -5, max: 5 }), fc.integer({ min: -90, max: 150 })),
      fc.constantFrom('', '\n', '\r\n', '\r\n\r\n'),
      fc.oneof(
        { weight: 30, arbitrary: fc.integer({ min: 100, max: 3000 }) },
        { weight: 1, arbitrary: fc.constant(5 << 20) },
      ),
      async (container, digest, lengthError, ending, size) => {
        const body = Buffer.from('x'.repeat(size) + ending);
        const path = around(sized(body, digest, lengthError), container);
        const { captures, damage } = await indexed(path);
        expect([captures.length, damage]).toEqual([3, []]);
        const [right] = (await indexed(fileWith('b.warc', sized(body, digest)))).captures;
        expect(captures[1].digest).toBe(right.digest);
        expect((await bytesOf(readPayload(captures[1], { archives: path }))).equals(body)).toBe(true);
      },
    );
    await fc.assert(property, runs(150));
  });

  test('is damage if the bytes fail a digest that the record states', async () => {
    const property = fc.asyncProperty(
      fc.constantFrom('payload', 'block'),
      fc.oneof(fc.integer({ min: 1, max: 5 }), fc.integer({ min: 1, max: 150 })),
      fc.boolean(),
      async (digest, cut, isLast) => {
        const whole = sized(Buffer.from('0123456789'.repeat(40)), digest);
        const damaged = Buffer.concat([whole.subarray(0, -200), whole.subarray(-200 + cut)]);
        const { captures, damage } = await indexed(
          fileWith('a', Buffer.concat([record(), damaged, ...(isLast ? [] : [record()])])),
        );
        expect(captures.map(({ url }) => url)).not.toContain('http://a.com/odd');
        expect(captures).toHaveLength(isLast ? 1 : 2);
        expect(damage).toMatchObject([{ offset: record().length, length: damaged.length }]);
      },
    );
    await fc.assert(property, runs(80));
  });

  test('is not assumed where the digest shows that junk follows a whole block', async () => {
    const member = gzipSync(Buffer.concat([record().subarray(0, -4), Buffer.from('junk\r\n\r\n')]));
    expect(await (await (await openArchive(member, { onWarning: ignore })).recordAt(0)).text()).toBe('hello');
  });
});

test('a large record is handed out before its checksum is known, and fails at its end', async () => {
  const member = gzipSync(record({ body: noise(5 << 20) }), { level: 0 });
  member[1 << 20] ^= 1;
  expect(() => gunzipSync(member)).toThrow();
  const found = await (await openArchive(member)).recordAt(0);
  await expect(bytesOf(found.payload())).rejects.toThrow(/fails its checksum/);
});

describe('a saved page', () => {
  test('is one record', async () => {
    const [found] = await toArray((await openArchive(fileWith('a.html', FREEZE_DRY))).records());
    expect([found.format, found.timestamp, await found.text()]).toEqual(['snapshot', '20180818180220', FREEZE_DRY]);
  });

  test("without a date has its file's, says so, and is still found in a copy", async () => {
    const page =
      '<!DOCTYPE html> <html><!--\n Page saved with SingleFile \n url: https://saved.example/b \n--><h1>Hi</h1>';
    const path = fileWith('a.html', page);
    utimesSync(path, 0, new Date('2021-03-04T05:06:07Z'));
    const { captures, warnings } = await indexed(path);
    expect([captures[0].timestamp, warnings]).toEqual(['20210304050607', [expect.stringContaining("its file's time")]]);
    expect(String(await bytesOf(readPayload(captures[0], { archives: fileWith('a.html', page) })))).toBe(page);
  });
});
