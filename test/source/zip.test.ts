import { Uint8ArrayReader, Uint8ArrayWriter, ZipReader, ZipWriter } from '@zip.js/zip.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bytesSource } from '../../src/core/byte-source.js';
import { readDirectory } from '../../src/source/zip-directory.js';
import { zip } from '../support/archives.js';
import { runs } from '../support/files.js';

async function listedByPeer(bytes) {
  const entries = await new ZipReader(new Uint8ArrayReader(bytes)).getEntries();
  return entries.map((entry) => ({
    path: entry.filename,
    method: entry.compressionMethod,
    isEncrypted: entry.encrypted,
    checksum: entry.crc32,
    size: entry.uncompressedSize,
    storedSize: entry.compressedSize,
    offset: entry.offset,
  }));
}

test('the directory is read as zip.js reads it', async () => {
  const files = fc.dictionary(fc.stringMatching(/^[a-cé世]{1,5}$/), fc.uint8Array({ maxLength: 300 }), { maxKeys: 5 });
  const settings = fc.record({ zip64: fc.boolean(), level: fc.constantFrom(0, 6), dataDescriptor: fc.boolean() });
  await fc.assert(
    fc.asyncProperty(files, settings, fc.nat(65_535), async (entries, options, commentLength) => {
      const writer = new ZipWriter(new Uint8ArrayWriter(), { ...options, useWebWorkers: false });
      for (const [name, bytes] of Object.entries(entries)) await writer.add(name, new Uint8ArrayReader(bytes));
      const bytes = await writer.close(new Uint8Array(commentLength).fill(0x20));
      expect(await readDirectory(bytesSource(bytes, 'a.zip'))).toEqual(await listedByPeer(bytes));
    }),
    runs(30),
  );
});

test('a name that is not UTF-8 is in code page 437', async () => {
  const name = Buffer.from(Array.from({ length: 128 }, (_, i) => 0x80 + i));
  const writer = new ZipWriter(new Uint8ArrayWriter(), { encodeText: () => name, useUnicodeFileNames: false });
  await writer.add('x', new Uint8ArrayReader(new Uint8Array(1)), { level: 0 });
  const bytes = await writer.close();
  expect(await readDirectory(bytesSource(bytes, 'a.zip'))).toEqual(await listedByPeer(bytes));
});

test('a ZIP that is cut anywhere is refused, even just after a ZIP that it holds', async () => {
  const bytes = await zip({ 'inner.zip': await zip({ a: 'one' }), b: 'two' });
  for (let length = 4; length < bytes.length; length++) {
    await expect(readDirectory(bytesSource(bytes.subarray(0, length), 'a.zip'))).rejects.toThrow('not a readable ZIP');
  }
});
