import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { gzipped, indexed, noise, pages, record } from '../support/archives.js';
import { fileWith, runs } from '../support/files.js';

const stored = (bytes) => gzipSync(bytes, { level: 0 });
const digest = { 'WARC-Payload-Digest': 'sha1:X' };

/** A payload with the ending that its own record will have, then forged records, the last of which the true ending fits. */
function planted(size, lengthError) {
  const total = record({ body: Buffer.alloc(size), fields: digest, lengthError }).length + lengthError;
  const ending = Buffer.alloc(8);
  ending.writeUInt32LE(total, 4);
  const swallowing = stored(record({ url: 'http://forged.com/a', body: noise(size - 1), fields: digest })).subarray(
    0,
    2600,
  );
  return record({
    body: Buffer.concat([noise(3000), ending, gzipped(pages(2, 'forged.example')), swallowing], size),
    fields: digest,
    lengthError,
  });
}

const KINDS = {
  small: (seed) => gzipSync(record({ body: noise(seed % 500, seed) })),
  large: (seed) => gzipSync(record({ body: noise(5000 + (seed % 300_000), seed) })),
  equal: (seed) => gzipSync(record({ body: noise(4000, seed).toString('hex') })),
  compressible: (seed) => gzipSync(record({ body: Buffer.alloc(10_000 + (seed % 100_000)) })),
  undigested: (seed) => gzipSync(record({ body: noise(9000, seed), fields: { 'WARC-Payload-Digest': undefined } })),
  nested: () => stored(record({ body: Buffer.concat([noise(3000), gzipped(pages(9, 'inner.example'))]) })),
  planted: (seed) => stored(planted(9000 + (seed % 1000), 0)),
  plantedInWrongLength: (seed) => stored(planted(9000, (seed % 9) - 4)),
  cutAndRetried: (seed) =>
    ((member) => Buffer.concat([member.subarray(0, 3000 + (seed % 5000)), member]))(
      gzipSync(record({ body: noise(9000, seed) })),
    ),
  empty: () => gzipSync(''),
};

test('skimming gives what inflating does, whatever the payloads hold', async () => {
  const members = fc.array(fc.tuple(fc.constantFrom(...Object.keys(KINDS)), fc.nat()), { maxLength: 10 });
  const property = fc.asyncProperty(members, fc.integer({ min: 5000, max: 1e6 }), async (list, rangeSize) => {
    const path = fileWith(
      'a.warc.gz',
      Buffer.concat([KINDS.small(0), ...list.map(([kind, seed]) => KINDS[kind](seed))]),
    );
    const [skimmed, inflated] = [await indexed(path, { skim: true, rangeSize }), await indexed(path)];
    expect([skimmed.captures, skimmed.damage]).toEqual([inflated.captures, inflated.damage]);
  });
  await fc.assert(property, runs(200));
});

test('skimming does not look into a payload', async () => {
  const bytes = Buffer.concat([KINDS.small(1), KINDS.large(50_000), KINDS.small(2)]);
  bytes[30_000] ^= 1;
  const path = fileWith('a.warc.gz', bytes);
  expect([(await indexed(path, { skim: true })).captures.length, (await indexed(path)).captures.length]).toEqual([
    3, 2,
  ]);
});
