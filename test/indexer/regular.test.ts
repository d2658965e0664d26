// The indexer's shortcut for regular records gives just what the general reader gives.
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { CaptureBuilder } from '../../src/indexer/capture-builder.js';
import { gzipped, indexed, noise, pages, record } from '../support/archives.js';
import { fileWith, runs } from '../support/files.js';

/** Mostly the first value, so that a record is usually regular but for one thing. */
const mostly = (usual, ...odd) =>
  fc.oneof({ arbitrary: fc.constant(usual), weight: 5 }, { arbitrary: fc.constantFrom(...odd), weight: 1 });

const LONG_FIELD = `X-Long: ${'x'.repeat(2000)}`;
const records = fc.record({
  type: mostly('response', 'request', 'revisit', 'resource', 'metadata', 'conversion', 'warcinfo', 'Response', 'odd'),
  url: mostly(
    'http://a.example/p?b=1&a=2',
    '<https://b.example/>',
    'http://é.example/ü',
    'http://a/ b',
    'HTTP://A/',
    'dns:a',
    '<>',
    'http://a/"\\',
    'http://a/WARC/1.0',
  ),
  date: mostly(
    '2020-01-02T03:04:05Z',
    '2020-01-02T03:04:05.678Z',
    '2020-02-30T00:00:00Z',
    '2020',
    '20200102030405',
    'never',
  ),
  status: mostly(
    'HTTP/1.1 200 OK',
    'HTTP/2 404',
    'http/1.0 301 x',
    'HTTP/1.1 100 Continue',
    'HTTP/1.1 2000',
    'ICY 200 OK',
    '',
  ),
  before: mostly(
    'Server: x',
    LONG_FIELD,
    Array(8).fill(LONG_FIELD).join('\r\n'),
    'no colon',
    'A: b\r\n Content-Type: x/y',
    'Content-Type : a/b',
    'A: b\n',
  ),
  type2: mostly(
    'Content-Type: text/html; charset=x',
    'content-type:a/b',
    'Content-Type: ',
    'Content-Type:  a/b',
    'X: y',
    'Content-Type: é/x',
    'Content-Type: a/b\r\nContent-Type: c/d',
    'Content-Type:\r\n a/b',
  ),
  fields: mostly(
    {},
    { 'WARC-Payload-Digest': undefined },
    { 'WARC-Payload-Digest': undefined, 'WARC-Segment-Number': '1' },
    { 'WARC-Payload-Digest': '' },
    { 'Content-Type': 'application/warc-fields' },
    { 'Content-Type': undefined },
    { 'WARC-Target-URI': undefined },
    { 'warc-date': '1999-01-01T00:00:00Z' },
    { 'X-Folded': 'a\r\n b' },
    { 'X-Zeros': '\0\0\0\0\0' },
  ),
  size: mostly(300, 0, 3100, 9000, 300_000),
  lengthError: mostly(0, 0, 0, -1, 2, 4, -400, 5000),
  seed: fc.nat(),
});

function bytesOf({ status, before, type2, size, seed, ...parts }) {
  const http = status && `${status}\r\n${before}\r\n${type2}`;
  return record({ ...parts, http, body: noise(size + (size && seed % 100), seed) });
}

const OPTIONS = [{}, { records: 'all' }, { records: ['metadata'] }, { dialect: 'warcio' }, { skim: true }];

test('the shortcut and the general reader agree on any archive', async () => {
  const spoil = fc.option(fc.tuple(fc.nat(), fc.constantFrom('flip', 'cut', 'drop')), { freq: 2 });
  const property = fc.asyncProperty(
    fc.array(records, { maxLength: 8 }),
    fc.record({ isGzip: fc.boolean(), isStream: fc.boolean(), spoil, options: fc.constantFrom(...OPTIONS) }),
    async (list, { isGzip, isStream, spoil, options }) => {
      // The shortcut pauses after a short run, so a long regular record precedes each of the others.
      const all = list.flatMap((parts, i) => [record({ body: noise(17_000 + 200 * i, i) }), bytesOf(parts)]);
      const archive = [record(), ...all, record()];
      let bytes = isGzip ? gzipped(archive, 1) : Buffer.concat(archive);
      const at = spoil && spoil[0] % bytes.length;
      if (spoil?.[1] === 'flip') bytes[at] ^= 0x20;
      if (spoil?.[1] === 'cut') bytes = bytes.subarray(0, at + 1);
      if (spoil?.[1] === 'drop') bytes = Buffer.concat([bytes.subarray(0, at), bytes.subarray(at + 700)]);
      const path = fileWith('a.warc', bytes);
      const read = (shortcut) =>
        indexed(isStream ? Readable.from([bytes]) : path, { ...options, shortcut }).catch((error) => error.message);
      expect(await read(true)).toEqual(await read(false));
    },
  );
  await fc.assert(property, runs(400));
});

test('wherever a head is cut, the shortcut does not join it to the next record', async () => {
  await indexed(fileWith('first.warc', Buffer.concat(pages(40))));
  const cut = record({ url: 'http://cut.example/' });
  for (let length = 1; length < cut.indexOf('\r\n\r\n'); length++) {
    const source = Buffer.concat([...pages(2), cut.subarray(0, length), record()]);
    const read = (shortcut) => indexed({ source, filename: 'a.warc' }, { shortcut });
    expect(await read(true), `cut at ${length}`).toEqual(await read(false));
  }
});

test.each([
  ['gzip', gzipped, {}],
  ['skimmed gzip', gzipped, { skim: true }],
  ['plain', Buffer.concat, {}],
])('regular %s records do take the shortcut', async (_, pack, options) => {
  // A thread reads its first records without the shortcut.
  await indexed(fileWith('first.warc', Buffer.concat(pages(40))));
  const general = vi.spyOn(CaptureBuilder.prototype, 'captureOf');
  const list = Array.from({ length: 100 }, (_, i) =>
    record({ body: noise(i * 100, i), fields: i % 2 ? { 'WARC-Payload-Digest': undefined } : {} }),
  );
  expect((await indexed(fileWith('a.warc', pack(list)), options)).captures).toHaveLength(100);
  expect(general.mock.calls.length).toBeLessThan(4);
  general.mockRestore();
});

test.each([{}, { skim: true }])('a stream on two threads gives what its file does, with %j', async (options) => {
  const nested = gzipSync(record({ body: gzipped(pages(3000, 'inner.example')) }), { level: 0 });
  const stretch = (seed) => gzipped(Array.from({ length: 60 }, (_, i) => record({ body: noise(500 * i, seed + i) })));
  const bytes = Buffer.concat(
    Array.from({ length: 4 }, (_, i) => [stretch(i), nested, stretch(i), stretch(i).subarray(0, 500_000)]).flat(),
  );
  const file = await indexed({ source: fileWith('a', bytes), filename: 'a' }, { ...options, threads: 1 });
  const stream = await indexed({ source: Readable.from([bytes]), filename: 'a' }, { ...options, threads: 2 });
  expect(stream.captures).toEqual(file.captures);
  expect(stream.damage.map(({ offset }) => offset)).toEqual(file.damage.map(({ offset }) => offset));
  expect(file.damage).toHaveLength(4);
});
