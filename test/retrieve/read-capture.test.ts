import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { compress } from '@structured-world/structured-zstd';
import { expect, test } from 'vitest';
import { openIndex, readCapture, readPayload, writeIndex } from '../../src/node.js';
import { FREEZE_DRY, gzipped, indexed, noise, record, zip } from '../support/archives.js';
import { awkward, fileWith, folderWith, surtkit, toArray } from '../support/files.js';
import { serveFolder } from '../support/http.js';

const payloadOf = async (capture, options) => Buffer.concat(await toArray(readPayload(capture, options)));

async function payloadsIn(name, bytes) {
  const folder = folderWith({ [name]: bytes });
  const { captures } = await indexed(folder);
  return Promise.all(
    captures.map(async (capture) => (await payloadOf(capture, { archives: folder })).toString('latin1')),
  );
}

const BODIES = ['first', noise(1 << 20).toString('latin1'), '', 'ends in line ends\r\n\r\n'];
const records = BODIES.map((body) => record({ body: Buffer.from(body, 'latin1') }));
const arcRecords = BODIES.map((body) =>
  Buffer.from(
    `http://a.com/ 1.2.3.4 20200102030405 text/html ${body.length + 19}\nHTTP/1.0 200 OK\r\n\r\n${body}\n`,
    'latin1',
  ),
);

test.each([
  ['a.warc', async () => Buffer.concat(records)],
  ['a.warc.gz', async () => gzipped(records)],
  ['split.warc.gz', async () => gzipped(records.flatMap((bytes) => [bytes.subarray(0, 100), bytes.subarray(100)]))],
  ['a.warc.zst', async () => Buffer.concat(await Promise.all(records.map((bytes) => compress(bytes))))],
  ['a.arc', async () => Buffer.concat(arcRecords)],
  ['a.arc.gz', async () => gzipped(arcRecords)],
  ['stored.wacz', () => zip({ 'archive/a.warc.gz': gzipped(records) })],
  ['deflated.wacz', () => zip({ 'archive/a.warc': Buffer.concat(records) }, 6)],
])('payloads come back from %s', async (name, make) => {
  expect((await payloadsIn(name, await make())).map((payload, i) => payload === BODIES[i])).toEqual([
    true,
    true,
    true,
    true,
  ]);
});

test.each([-24, -1, 1, 60])('a payload is whole although its length is off by %i', async (lengthError) => {
  const body = 'a body that is long enough for this';
  const all = [record(), record({ body, lengthError }), record()];
  for (const [name, bytes] of [
    ['a.warc.gz', gzipped(all)],
    ['a.warc', Buffer.concat(all)],
  ])
    expect((await payloadsIn(name, bytes))[1].trimEnd()).toBe(body);
});

test('chunks and content encodings are removed, and claims of them that are false pass', async () => {
  const chunked = (bytes) =>
    Buffer.concat([
      Buffer.from('2;x\r\n'),
      bytes.subarray(0, 2),
      Buffer.from(`\r\n${(bytes.length - 2).toString(16)}\r\n`),
      bytes.subarray(2),
      Buffer.from('\r\n0\r\n\r\n'),
    ]);
  const cases = [
    ['Transfer-Encoding: chunked\r\nContent-Encoding: gzip', chunked(gzipSync('hello'))],
    ['Content-Encoding: br', brotliCompressSync('hello')],
    ['Content-Encoding: deflate', deflateSync('hello')],
    ['Content-Encoding: deflate', deflateRawSync('hello')],
    ['Content-Encoding: gzip', Buffer.concat([gzipSync('hel'), gzipSync('lo'), Buffer.from('\r\n<!-- -->')])],
    ['Content-Encoding: gzip\r\nContent-Encoding: br', brotliCompressSync(gzipSync('hello'))],
    ['Transfer-Encoding: gzip, chunked', chunked(gzipSync('hello'))],
    ['Content-Encoding: br', 'hello'],
    ['Content-Encoding: deflate', 'hello'],
    ['Content-Encoding: zstd', await compress(Buffer.from('hello'))],
    ['Transfer-Encoding: chunked\r\nContent-Encoding: gzip', 'hello'],
  ];
  expect(
    await payloadsIn(
      'a.warc',
      Buffer.concat(cases.map(([fields, body]) => record({ http: `HTTP/1.1 200 OK\r\n${fields}`, body }))),
    ),
  ).toEqual(cases.map(() => 'hello'));
});

test('segments are joined', async () => {
  const segment = (number, body, fields) =>
    record({
      type: 'continuation',
      body,
      fields: { 'WARC-Segment-Origin-ID': '<urn:1>', 'WARC-Segment-Number': number, ...fields },
    });
  const first = record({ body: 'one ', fields: { 'WARC-Record-ID': '<urn:1>', 'WARC-Segment-Number': 1 } });
  expect(
    await payloadsIn(
      'a.warc.gz',
      gzipped([first, segment(2, 'two '), segment(3, 'three', { 'WARC-Segment-Total-Length': 1 })]),
    ),
  ).toEqual(['one two three']);
  await expect(payloadsIn('a.warc.gz', gzipped([first]))).rejects.toThrow(/next segment is not in this archive/);
});

test.each([
  ['legacy.arc.gz', /\S/],
  ['dictionary.warc.zst', /\S/],
  ['page.html', /Frozen café/],
])('%s gives a warcio record', async (name, content) => {
  const path = name === 'page.html' ? fileWith(name, FREEZE_DRY) : awkward(name);
  const capture = (await indexed(path)).captures.at(-1);
  const found = await readCapture(capture, { archives: path });
  expect([
    found.warcTargetURI.replaceAll(' ', '%20'),
    found.warcDate.replace(/\D/g, '').slice(0, 14),
    await found.contentText(),
  ]).toEqual([capture.url, capture.timestamp, expect.stringMatching(content)]);
});

test("a revisit has its own headers and its original's payload", async () => {
  const fields = { 'WARC-Refers-To-Target-URI': 'http://a.com/', 'WARC-Refers-To-Date': '2020-01-02T03:04:05Z' };
  const original = record({
    url: 'http://a.com/',
    http: 'HTTP/1.1 200 OK\r\nContent-Encoding: gzip',
    body: gzipSync('hello'),
  });
  const folder = folderWith({
    'a.warc': original,
    'b.warc': record({ type: 'revisit', url: 'http://b.com/', http: 'HTTP/1.1 200 OK\r\nX-New: 1', body: '', fields }),
  });
  const path = join(folder, 'index.cdxj');
  await writeIndex(folder, path);
  const index = await openIndex(path);
  const capture = await index.lookup('b.com').first();
  const found = await readCapture(capture, { index });
  expect([found.warcType, found.httpHeaders.headers.get('X-New'), await found.contentText()]).toEqual([
    'response',
    '1',
    'hello',
  ]);
  await expect(readCapture(capture, { archives: folder })).rejects.toThrow(/original is not in the index/);
  await index.close();

  expect(surtkit(['get', path, 'b.com'])).toEqual({ status: 0, stdout: 'hello', stderr: '' });
  expect(surtkit(['get', path, 'b.com', '--headers']).stdout).toBe(
    'HTTP/1.1 200 OK\r\nX-New: 1\r\nContent-Encoding: gzip\r\n\r\n',
  );
  expect(surtkit(['get', path, 'a.com', '--raw'], { encoding: 'buffer' }).stdout).toEqual(original);
  expect(surtkit(['get', path, 'c.com']).status).toBe(1);
});

test('a file name cannot lead outside the archives', async () => {
  const folder = folderWith({ 'secret.warc': record(), 'public/deep/a.warc': record() });
  const { url, traffic } = await serveFolder(folder);
  const capture = (filename) => ({
    urlkey: 'com,example)/',
    timestamp: '2020',
    url: 'http://example.com/',
    offset: 0,
    filename,
  });
  for (const filename of [
    '../secret.warc',
    join(folder, 'secret.warc'),
    'deep/../../secret.warc',
    `${url}/secret.warc`,
    '%2e%2e/secret.warc',
    '..\\secret.warc',
  ]) {
    for (const archives of [join(folder, 'public'), `${url}/public`])
      await expect(payloadOf(capture(filename), { archives }), filename).rejects.toMatchObject({ code: 'not-found' });
  }
  expect(traffic.bytes).toBe(0);
  expect(String(await payloadOf(capture('a.warc'), { archives: join(folder, 'public') }))).toBe('hello');
});

test('a wrong offset or a corrupt member is an error, never another page', async () => {
  const bytes = gzipped([record({ url: 'http://a.com/' }), record({ url: 'http://b.com/', body: noise(5000) })]);
  const archives = fileWith('a.warc.gz', bytes);
  const [, second] = (await indexed(archives)).captures;
  await expect(payloadOf({ ...second, offset: 0 }, { archives })).rejects.toThrow(/index does not match/);
  await expect(payloadOf({ ...second, offset: 5 }, { archives })).rejects.toThrow(/offset 5: not the start/);
  writeFileSync(archives, bytes.fill(0, 3000, 3010));
  await expect(payloadOf(second, { archives })).rejects.toThrow(/checksum/);
});

test('of two archives with one name, the one that holds the capture is read', async () => {
  const archives = folderWith(
    Object.fromEntries(
      [2021, 2022].map((year) => [`${year}/a.warc`, record({ date: `${year}-01-01T00:00:00Z`, body: String(year) })]),
    ),
  );
  const [capture] = (await indexed(join(archives, '2022'))).captures;
  expect(String(await payloadOf(capture, { archives }))).toBe('2022');
});

test('interim responses are no part of the payload', async () => {
  const http = 'HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Encoding: gzip';
  expect(await payloadsIn('a.warc', record({ http, body: gzipSync('hello') }))).toEqual(['hello']);
});

test('a gzipped payload of many pieces comes back whole', async () => {
  const body = gzipSync(Buffer.from(BODIES[1].repeat(3), 'latin1'));
  const [payload] = await payloadsIn('a.warc', record({ http: 'HTTP/1.1 200 OK\r\nContent-Encoding: gzip', body }));
  expect(payload === BODIES[1].repeat(3)).toBe(true);
});
