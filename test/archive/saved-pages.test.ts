import { createHash } from 'node:crypto';
import { readFileSync, truncateSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodePart, parseMhtml } from '../../src/archive/mhtml.js';
import { toBase32 } from '../../src/core/digest.js';
import { extractCaptures, openArchive, openIndex, readPayload, writeIndex } from '../../src/node.js';
import { indexed, SINGLE_FILE } from '../support/archives.js';
import { fileWith, folderWith } from '../support/files.js';
import { mhtml, part } from '../support/mhtml.js';

const QUOTED = 'Content-Transfer-Encoding: quoted-printable';
const PAGE = '<meta charset="utf-8"><title> Café &amp;\tbar</title><img src=i.png>';
const PARTS = [
  part('text/html', 'http://a.com/p', PAGE.replaceAll('=', '=3D').replace('é', '=C3=\r\n=A9'), QUOTED),
  part('image/png', 'http://a.com/i.png', 'AAEC\r\nAw==', 'Content-Transfer-Encoding: base64'),
];
const FILE = mhtml(PARTS);
const CAPTURE = {
  url: 'http://a.com/p',
  timestamp: '20200102030405',
  mime: 'text/html',
  status: 200,
  digest: `sha1:${toBase32(createHash('sha1').update(PAGE).digest())}`,
  extra: { title: 'Café & bar' },
};

test.each([
  ['as it was saved', FILE],
  ['with a BOM and bare line feeds', `\ufeff${FILE.replaceAll('\r\n', '\n')}`],
  [
    'whose page is not its first part',
    mhtml([PARTS[1], [[...PARTS[0][0], 'Content-ID: <p>'], PARTS[0][1]]]).replace('related;', 'related; start="<p>";'),
  ],
])('MHTML %s is found in a folder, and its payload is its page', async (_, file) => {
  const archives = folderWith({ 'a.mhtml': file, 'b.MHT': file });
  const { captures, damage } = await indexed(archives);
  const capture = { ...CAPTURE, length: Buffer.byteLength(file) };
  expect([captures, damage]).toMatchObject([[capture, capture], []]);
  expect(await text(readPayload(captures[0], { archives }))).toBe(PAGE);
});

test('the whole record of an MHTML page is its file', async () => {
  const archive = await openArchive(fileWith('a.mhtml', FILE));
  expect(await text((await archive.recordAt(0)).bytes())).toBe(FILE);
  await archive.close();
});

test('MHTML is read from a stream and from a Blob', async () => {
  for (const source of [Readable.from([Buffer.from(FILE)]), new Blob([FILE])])
    expect((await indexed({ source, filename: 'a.mhtml' })).captures).toMatchObject([CAPTURE]);
});

test("MHTML is filed under its Snapshot-Content-Location, and without a date at its file's time", async () => {
  const path = fileWith('a.mhtml', mhtml(PARTS, ['Snapshot-Content-Location: http://b.com/\r\n\tlong']));
  utimesSync(path, 0, new Date('2021-03-04T05:06:07Z'));
  expect(await indexed(path)).toMatchObject({
    captures: [{ url: 'http://b.com/long', timestamp: '20210304050607' }],
    warnings: [expect.stringContaining("its file's time")],
  });
});

test.each([
  ['is cut short', FILE.slice(0, -20)],
  ['names no boundary', FILE.replace('boundary=', 'b=')],
  ['no usable Date: "soon"', mhtml(PARTS, ['Date: soon'])],
  ['no Content-Location', mhtml([[['Content-Type: text/html'], 'a']])],
  ['has no part', mhtml([])],
  ['not valid Base64', FILE.replace('quoted-printable', 'base64')],
  ['unknown encoding "uu"', FILE.replace('quoted-printable', 'uu')],
])('bad MHTML is reported: %s', async (cause, file) => {
  const { captures, damage } = await indexed(folderWith({ 'a.mhtml': file, 'b.mhtml': FILE }));
  expect(captures).toMatchObject([{ filename: 'b.mhtml' }]);
  expect(damage).toMatchObject([{ offset: 0, length: file.length, cause: expect.stringContaining(cause) }]);
});

test('MHTML above the limit is reported', async () => {
  const path = fileWith('a.mhtml', FILE);
  truncateSync(path, (128 << 20) + 1);
  expect((await indexed(path)).damage).toMatchObject([{ cause: expect.stringContaining('limit of 128 MiB') }]);
});

test('any bytes come back from a part in each encoding', () => {
  const encoders = {
    binary: (bytes) => bytes.toString('latin1'),
    base64: (bytes) => bytes.toString('base64').replace(/.{8}/g, '$&\r\n'),
    'quoted-printable': (bytes) => bytes.toString('hex').replace(/../g, '=$&').replace(/.{9}/g, '$&=\r\n'),
  };
  fc.assert(
    fc.property(fc.uint8Array(), fc.constantFrom(...Object.keys(encoders)), (bytes, name) => {
      const encoded = encoders[name](Buffer.from(bytes));
      const file = mhtml([part('a/b', 'http://a.com/', encoded, `Content-Transfer-Encoding: ${name}`), PARTS[1]]);
      expect(decodePart(parseMhtml(file).page)).toEqual(bytes);
    }),
  );
});

test('MHTML goes whole into an extracted WARC, and no index is written over it', async () => {
  const folder = folderWith({ 'a.mhtml': FILE });
  await writeIndex(folder, join(folder, 'index.cdxj'));
  const index = await openIndex(join(folder, 'index.cdxj'));
  await extractCaptures(index, join(folder, 'out.warc.gz'), { url: 'a.com/p' });
  await index.close();
  expect(String(gunzipSync(readFileSync(join(folder, 'out.warc.gz'))))).toContain(`\r\n\r\n${FILE}\r\n\r\n`);
  await expect(writeIndex(join(folder, 'out.warc.gz'), join(folder, 'a.mhtml'))).rejects.toThrow('is an archive');
});

test.each([
  ['after a long style', `<style>${'a{}'.repeat(50_000)}</style><title>Café</title>`, { title: 'Café' }],
  ['only in a drawing', '<svg><title>Icon</title></svg>', undefined],
])('a saved page with a title %s', async (_, markup, extra) => {
  const { captures } = await indexed(fileWith('a.html', SINGLE_FILE.replace('<h1>', `${markup}<h1>`)));
  expect(captures[0].extra).toEqual(extra);
});
