import { createHash } from 'node:crypto';
import { closeSync, createReadStream, openSync, writeSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { compress } from '@structured-world/structured-zstd';
import { expect, test } from 'vitest';
import { toBase32 } from '../../src/core/digest.js';
import {
  FREEZE_DRY,
  gzipped,
  indexed,
  noise,
  offsetsOf,
  pages,
  record,
  SINGLE_FILE,
  zip,
} from '../support/archives.js';
import { fileWith, folderWith } from '../support/files.js';

const sha1 = (bytes) => `sha1:${toBase32(createHash('sha1').update(bytes).digest())}`;
const placesOf = ({ captures }) => captures.map(({ offset, length }) => [offset, length]);

test('offsets stay exact past 4 GiB', async () => {
  const size = 5 * 2 ** 30;
  const head = record({ type: 'resource', body: '', lengthError: size }).subarray(0, -4);
  const path = fileWith('sparse.warc', head);
  const descriptor = openSync(path, 'r+');
  writeSync(descriptor, Buffer.concat([Buffer.from('\r\n\r\n'), record()]), 0, undefined, head.length + size);
  closeSync(descriptor);
  expect(placesOf(await indexed(path, { rangeSize: 2 ** 40 }))).toEqual([
    [0, head.length + size],
    [head.length + size + 4, record().length - 4],
  ]);
});

test.each([
  ['gzip', async (bytes) => gzipSync(bytes)],
  ['zstd', (bytes) => compress(bytes, 3, true)],
])('a record in several %s members is as long as they are together', async (_, pack) => {
  const body = noise(700_000);
  const large = record({ body, fields: { 'WARC-Payload-Digest': undefined } });
  const parts = await Promise.all(
    [large.subarray(0, 30), large.subarray(30, 5000), large.subarray(5000), record()].map(pack),
  );
  const result = await indexed(fileWith('a', Buffer.concat(parts)));
  expect(placesOf(result)).toEqual([
    [0, offsetsOf(parts)[3]],
    [offsetsOf(parts)[3], parts[3].length],
  ]);
  expect([result.captures[0].digest, result.damage]).toEqual([sha1(body), []]);
});

test('records that do not start a member are reported, and get no false offset', async () => {
  const [a, b, c, d] = pages(4);
  const { captures, damage } = await indexed(fileWith('a', gzipped([a, Buffer.concat([b, c]), d])));
  expect(captures.map(({ url }) => url.at(-1))).toEqual(['0', '1', '3']);
  expect(damage).toMatchObject([
    { offset: gzipSync(a).length, cause: expect.stringContaining('do not start a gzip member') },
  ]);
});

test.each([0, 6])('the WARCs in a WACZ are read in place, at ZIP level %i', async (level) => {
  const archive = gzipped(pages(30));
  const wacz = fileWith('site.wacz', await zip({ 'archive/data.warc.gz': archive, 'pages/pages.jsonl': '{}' }, level));
  const { captures } = await indexed(fileWith('data.warc.gz', archive));
  expect((await indexed(wacz, { rangeSize: 2000 })).captures).toEqual(
    captures.map((capture) => ({ ...capture, filename: 'site.wacz#archive/data.warc.gz' })),
  );
  await expect(indexed(createReadStream(wacz))).rejects.toThrow(/save it to a file/);
});

test('saved pages in a folder are captures, and other files are counted', async () => {
  const { captures, warnings } = await indexed(
    folderWith({
      'a.html': FREEZE_DRY,
      'b.html': `\ufeff${SINGLE_FILE}`,
      'c.html': '<html>',
      'd.txt': '',
      'e.warc.gz.open': gzipped(pages(1)),
    }),
  );
  expect(captures).toMatchObject([
    {
      url: 'https://saved.example/a?x=1&y=2',
      timestamp: '20180818180220',
      status: 200,
      mime: 'text/html',
      offset: 0,
      length: Buffer.byteLength(FREEZE_DRY),
      digest: sha1(FREEZE_DRY),
    },
    { url: 'https://saved.example/b', timestamp: '20240304231112' },
    { filename: 'e.warc.gz.open' },
  ]);
  expect(warnings).toEqual([
    expect.stringContaining('passed over 1 file'),
    expect.stringContaining('passed over 1 HTML file'),
  ]);
});
