import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { compress } from '@structured-world/structured-zstd';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { HeaderBlock } from '../../src/http/header-block.js';
import { decodeBody } from '../../src/http/codings.js';
import { openArchive, readCapture, readText } from '../../src/node.js';
import { nodeRuntime } from '../../src/node/runtime.js';
import { webRuntime } from '../../src/web/runtime.js';
import { indexed, noise, record } from '../support/archives.js';
import { fileWith, runs, toArray } from '../support/files.js';

const CHUNKED = 'Transfer-Encoding: chunked';
const latin1 = (text) => Buffer.from(text, 'latin1');

/** Decodes a body that arrives in pieces of `size` bytes. */
async function decoded(fields, bytes, { size = 1 << 16, isTruncated = false } = {}) {
  async function* read() {
    for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
  }
  const headers = new HeaderBlock(`HTTP/1.1 200 OK\r\n${fields}\r\n\r\n`);
  const decodeOn = async (runtime) =>
    Buffer.concat(await toArray(decodeBody({ name: 'the page', headers, isTruncated, read }, runtime)));
  const [inNode, onWeb] = await Promise.allSettled([decodeOn(nodeRuntime), decodeOn(webRuntime)]);
  expect(onWeb.value?.toString('latin1'), 'the web runtime agrees').toBe(inNode.value?.toString('latin1'));
  if (inNode.reason) throw inNode.reason;
  return inNode.value;
}

function chunked(bytes, size, { lineEnd = '\r\n', extension = '', trailer = '' } = {}) {
  const parts = [];
  for (let at = 0; at < bytes.length; at += size) {
    const chunk = bytes.subarray(at, at + size);
    parts.push(latin1(chunk.length.toString(16) + extension + lineEnd), chunk, latin1(lineEnd));
  }
  return Buffer.concat([...parts, latin1(`0${lineEnd}${trailer && trailer + lineEnd}${lineEnd}`)]);
}

const ENCODERS = [
  ['gzip', async (bytes) => gzipSync(bytes)],
  ['x-gzip', async (bytes) => Buffer.concat([gzipSync(bytes.subarray(0, 3)), gzipSync(bytes.subarray(3))])],
  ['deflate', async (bytes) => deflateSync(bytes)],
  ['deflate', async (bytes) => deflateRawSync(bytes)],
  ['br', async (bytes) => brotliCompressSync(bytes)],
  ['zstd', async (bytes) => Buffer.from(await compress(bytes))],
  ['zstd', async (bytes) => Buffer.concat([await compress(bytes.subarray(0, 3)), await compress(bytes.subarray(3))])],
  ['ZSTD', async (bytes) => Buffer.concat([latin1('\x53\x2a\x4d\x18\x02\0\0\0hi'), await compress(bytes)])],
];

test('any codings and chunks are undone, however the headers are written and the bytes arrive', async () => {
  const content = fc.oneof(
    fc.uint8Array({ maxLength: 300 }),
    fc.string({ maxLength: 300 }),
    fc.constant(noise(70_000)),
  );
  const framing = fc.record({
    lineEnd: fc.constantFrom('\r\n', '\n'),
    extension: fc.constantFrom('', ' ', ';a=b'),
    trailer: fc.constantFrom('', 'Expires: 0'),
  });
  const property = fc.asyncProperty(
    content.map((value) => Buffer.from(value)),
    fc.array(fc.constantFrom(...ENCODERS), { maxLength: 3 }),
    fc.constantFrom(', ', ',\r\n\t', '\r\ncontent-encoding:'),
    fc.option(framing),
    fc.integer({ min: 1, max: 200 }),
    async (body, encoders, separator, framing, step) => {
      const size = body.length > 1000 ? step * 100 : step;
      let bytes = body;
      for (const [, encode] of encoders) bytes = await encode(bytes);
      const codings = `Content-Encoding:\r\n ${['identity', ...encoders.map(([name]) => name)].join(separator)}`;
      const fields = framing ? `Transfer-Encoding: identity\r\n${codings}\r\n${CHUNKED}` : codings;
      const result = await decoded(fields, framing ? chunked(bytes, size + 7, framing) : bytes, { size });
      expect(result.toString('latin1')).toBe(body.toString('latin1'));
    },
  );
  await fc.assert(property, runs(300));
});

describe('a body whose framing was removed stays whole', () => {
  test('if it is a list of numbers', async () => {
    const property = fc.asyncProperty(
      fc.nat(5000),
      fc.integer({ min: 1, max: 400 }),
      fc.constantFrom('\n', '\r\n'),
      async (first, count, lineEnd) => {
        const body = latin1(Array.from({ length: count }, (_, i) => first + i + lineEnd).join(''));
        expect(String(await decoded(CHUNKED, body))).toBe(String(body));
      },
    );
    await fc.assert(property, runs(500));
  });

  test.each([
    '2024\r\nThe annual report',
    'cafe\nau lait\n',
    '5\r\nhello\r\nworld\r\n',
    '0\r\n\r\nand more',
    '1\n2\n0\n5\n',
    'ab',
    Array.from({ length: 300_000 }, (_, i) => `${1_000_000 + i}\r\n`).join(''),
    `200000\r\n${'words '.repeat(250_000)}`,
  ])('case %#', async (body) => {
    expect((await decoded(CHUNKED, latin1(body))).equals(latin1(body))).toBe(true);
  });
});

describe('a framed body is dechunked', () => {
  test.each([
    ['without the last empty line', '3\r\n123\r\n0\r\n', '123'],
    ['without the last chunk', '5\r\nhello\r\n', 'hello'],
    ['when it is cut in a later chunk', '5\r\nhello\r\n9\r\n wor', 'hello wor'],
    ['with junk after it', '5\r\nhello\r\n0\r\n\r\nHTTP/1.1 400 Bad', 'hello'],
    ['when it is empty', '0\r\n\r\n', ''],
  ])('%s', async (_, body, expected) => {
    expect(String(await decoded(CHUNKED, latin1(body)))).toBe(expected);
  });

  test('when its first chunk is cut, if the record says so or the data is compressed', async () => {
    expect(String(await decoded(CHUNKED, latin1('400\r\n<html>'), { isTruncated: true }))).toBe('<html>');
    const cut = chunked(gzipSync('hello'), 100).subarray(0, -12);
    expect(String(await decoded(`${CHUNKED}\r\nContent-Encoding: gzip`, cut))).toBe('hello');
  });

  test.each([['1234\n'], ['words ']])('when it is one huge chunk of %j', async (unit) => {
    const body = latin1(unit.repeat(500_000));
    expect((await decoded(CHUNKED, chunked(body, body.length))).equals(body)).toBe(true);
  });

  test('and fails if the framing breaks far into it', async () => {
    const body = chunked(noise(3 << 20), 4096).fill(0x7a, 2 << 20, (2 << 20) + 5000);
    await expect(decoded(CHUNKED, body)).rejects.toThrow(/framing of the page breaks off/);
  });
});

test.each(['gzip', 'deflate', 'br', 'zstd'])('a body that only claims to be %s stays as it is', async (coding) => {
  const bodies = [
    'hello',
    '{}',
    '[]',
    '<!DOCTYPE html><p>caf\xe9',
    'x = 1;',
    '\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06',
  ];
  for (const body of bodies) expect(await decoded(`Content-Encoding: ${coding}`, latin1(body))).toEqual(latin1(body));
});

test('a corrupt coding is an error', async () => {
  const body = gzipSync(noise(5000)).fill(0, 2000, 2010);
  await expect(decoded('Content-Encoding: gzip', body)).rejects.toThrow(/the page is not valid gzip: .*checksum/);
});

describe('text is decoded as a browser would', () => {
  const html = 'text/html';
  test.each([
    ['by the header, where Latin-1 means Windows-1252', `${html}; charset="ISO-8859-1"`, 'caf\xe9 \x80', 'café €'],
    ['by a byte order mark, before the header', `${html}; charset=latin1`, '\xff\xfeh\0\xe9\0', 'hé'],
    [
      'by the header, before a meta tag',
      `${html}; charset=koi8-r`,
      '<meta charset=utf-8>\xc4\xc1',
      '<meta charset=utf-8>да',
    ],
    [
      'by a meta tag, if the header names no known charset',
      `${html}; charset=x`,
      '<meta charset=sjis>\x93\xfa',
      '<meta charset=sjis>日',
    ],
    [
      'by a late meta tag',
      html,
      `${' '.repeat(2000)}<meta charset=gbk>\xd6\xd0`,
      `${' '.repeat(2000)}<meta charset=gbk>中`,
    ],
    ['not by a tag in a comment', html, '<!-- <meta charset=gbk> -->\xe9.', '<!-- <meta charset=gbk> -->é.'],
    ['not by a tag in plain text', 'text/plain', '<meta charset=gbk>\xc3\xa9', '<meta charset=gbk>é'],
    [
      'by an XML declaration',
      'application/rss+xml',
      '<?xml version="1.0" encoding="ISO-8859-2"?>\xb1',
      '<?xml version="1.0" encoding="ISO-8859-2"?>ą',
    ],
    ['by a rule of CSS', 'text/css', '@charset "windows-1251";\xe4', '@charset "windows-1251";д'],
    ['as UTF-8 if nothing is declared and it fits', html, 'caf\xc3\xa9', 'café'],
    ['as Windows-1252 if it does not', html, 'caf\xe9', 'café'],
  ])('%s', async (_, type, stored, expected) => {
    const archive = await openArchive(
      record({ http: `HTTP/1.1 200 OK\r\nContent-Type: ${type}`, body: latin1(stored) }),
    );
    expect(await (await archive.recordAt(0)).text()).toBe(expected);
  });

  test.each(ENCODERS)('also from %s, for a capture', async (coding, encode) => {
    const http = `HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=latin1\r\nContent-Encoding: ${coding}`;
    const archives = fileWith('a.warc', record({ http, body: await encode(latin1('caf\xe9 cr\xe8me')) }));
    const [capture] = (await indexed(archives)).captures;
    const asWarcioRecord = await readCapture(capture, { archives });
    expect([await readText(capture, { archives }), await asWarcioRecord.contentText()]).toEqual([
      'café crème',
      'café crème',
    ]);
  });
});
