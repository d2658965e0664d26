// Stored deflate blocks are checked where they lie, and passed over by --skim. Both are held to what zlib says.
import { crc32, gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { ZlibInflater } from '../../src/node/inflater.js';
import { gzipped, indexed, noise, pages, record } from '../support/archives.js';
import { fileWith, runs } from '../support/files.js';

const sourceOf = (bytes) => ({ source: bytes, filename: 'a.warc.gz' });
/** A thread reads its first records without the shortcut. */
const warmUp = () => indexed(sourceOf(gzipped(pages(40))));

/** Noise is stored, text is compressed, and an echo refers back into the blocks before it. */
function payloadOf(parts) {
  let payload = Buffer.alloc(0);
  for (const [i, [kind, length]] of parts.entries()) {
    const part = {
      noise: () => noise(length, i),
      text: () => Buffer.from(noise(length >> 3, i).toString('hex')),
      echo: () => payload.subarray(-1 - (length % 32_000)),
      archive: () => gzipped(pages(3, 'inner.example')),
    }[kind]();
    payload = Buffer.concat([payload, part]);
  }
  return payload;
}

const members = fc
  .record({
    parts: fc.array(fc.tuple(fc.constantFrom('noise', 'noise', 'text', 'echo', 'archive'), fc.nat(400_000)), {
      maxLength: 4,
    }),
    start: fc.constantFrom(0, 100_000, 600_000),
    level: fc.constantFrom(0, 1, 6),
    memLevel: fc.constantFrom(3, 5, 8, 9),
    hasDigest: fc.boolean(),
  })
  .map(({ parts, start, hasDigest, ...options }) => {
    const fields = hasDigest ? {} : { 'WARC-Payload-Digest': undefined };
    return gzipSync(record({ body: payloadOf([['noise', start], ...parts]), fields }), options);
  });

test('checking blocks in place gives what inflating them does, and so does skimming a sound file', async () => {
  await warmUp();
  const spoil = fc.option(fc.tuple(fc.nat(), fc.constantFrom('flip', 'cut', 'drop')), { freq: 2 });
  const property = fc.asyncProperty(fc.array(members, { maxLength: 2 }), spoil, async (list, spoil) => {
    let bytes = Buffer.concat([gzipped(pages(1)), ...list, gzipped(pages(1))]);
    const at = spoil && spoil[0] % bytes.length;
    if (spoil?.[1] === 'flip') bytes[at] ^= 0x20;
    if (spoil?.[1] === 'cut') bytes = bytes.subarray(0, at + 1);
    if (spoil?.[1] === 'drop') bytes = Buffer.concat([bytes.subarray(0, at), bytes.subarray(at + 700)]);
    const path = fileWith('a.warc.gz', bytes);
    const read = (options) => indexed(path, { threads: 1, ...options }).catch((error) => error.message);
    const inflated = await read({ shortcut: false });
    expect(await read({})).toEqual(inflated);
    expect(await read({ skim: true })).toEqual(spoil ? await read({ skim: true, shortcut: false }) : inflated);
  });
  await fc.assert(property, runs(80));
});

/** A member of one block with fixed codes, and then stored blocks. The block of number `last` ends the stream. */
function handMade(content, literals, last) {
  const bits = [0, 1, 0];
  const pushCode = (code, width) => bits.push(...Array.from(code.toString(2).padStart(width, '0'), Number));
  for (const byte of content.subarray(0, literals)) {
    if (byte < 144) pushCode(0x30 + byte, 8);
    else pushCode(0x100 + byte, 9);
  }
  pushCode(0, 7);
  const pieces = [gzipSync('').subarray(0, 10)];
  for (let at = literals, block = 0; at < content.length; at += 2000, block++) {
    const data = content.subarray(at, at + 2000);
    bits.push(Number(block === last || at + 2000 >= content.length), 0, 0);
    const packed = Buffer.alloc(Math.ceil(bits.length / 8));
    bits.splice(0).forEach((bit, i) => (packed[i >> 3] |= bit << (i & 7)));
    pieces.push(packed, Buffer.from(Uint16Array.of(data.length, ~data.length).buffer), data);
  }
  return Buffer.concat([...pieces, Buffer.from(Uint32Array.of(crc32(content), content.length).buffer)]);
}

test('blocks after the end of the stream do not count, on whatever bit the first stored block starts', async () => {
  await warmUp();
  const content = record({ body: noise(50_000) });
  for (let literals = 9000; literals < 9032; literals++) {
    expect(gunzipSync(handMade(content, literals)).equals(content)).toBe(true);
    for (const last of [undefined, 0, 1, 2, 3]) {
      const bytes = Buffer.concat([gzipped(pages(1)), handMade(content, literals, last)]);
      const { captures } = await indexed(sourceOf(bytes));
      expect(captures, `${literals} literals, last block ${last}`).toHaveLength(last === undefined ? 2 : 1);
    }
  }
});

const video = (...parts) => gzipped([record(), record({ body: payloadOf(parts) }), record()]);

test('zlib sees little of a run of stored blocks, even if the next block refers back into it', async () => {
  await warmUp();
  const bytes = video(['noise', 4e6], ['echo', 30_000], ['noise', 4e6]);
  let inflated = 0;
  const { step } = ZlibInflater.prototype;
  const spy = vi.spyOn(ZlibInflater.prototype, 'step').mockImplementation(function (...args) {
    step.apply(this, args);
    inflated += this.written;
  });
  const { captures } = await indexed(sourceOf(bytes));
  spy.mockRestore();
  expect(captures).toHaveLength(3);
  expect(inflated).toBeLessThan(bytes.length / 4);
});

test.each([
  ['at once', (bytes) => bytes, 0.1],
  ['later', async (bytes) => bytes, 1.2],
])('skimming reads little more than it must of a source that answers %s', async (_, answer, share) => {
  const bytes = video(['noise', 8e6]);
  let total = 0;
  function read(offset, length) {
    total += length;
    return answer(bytes.subarray(offset, offset + length));
  }
  const { captures } = await indexed(sourceOf({ name: 'a', size: bytes.length, read }), { skim: true, threads: 1 });
  expect(captures).toEqual((await indexed(sourceOf(bytes))).captures);
  expect(total).toBeLessThan(share * bytes.length);
});
