import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { bestCapture } from '../../src/node.js';
import { noise, record } from '../support/archives.js';
import { surtkit } from '../support/files.js';
import { serving } from '../support/server.js';
import { collectionOf, SOURCES } from './sources.js';

const answer = (path, second, head, body = '', more = {}) =>
  record({
    url: `http://a.com/${path}`,
    date: `2024-03-01T00:00:0${second}Z`,
    http: `HTTP/1.1 ${head}`,
    body,
    ...more,
  });
const exchange = (path, method, head, body) => [
  answer(path, 2, head, body, { fields: { 'WARC-Record-ID': `<urn:${path}>` } }),
  answer(path, 2, '', '', {
    type: 'request',
    http: `${method} /${path} HTTP/1.1`,
    fields: { 'WARC-Concurrent-To': `<urn:${path}>` },
  }),
];
const moved = (path, second, target, more) => answer(path, second, `302 Found\r\nLocation: ${target}`, '', more);
const at = (second, path) => `/web/2024030100000${second}id_/http://a.com/${path}`;

/** Each is captured a second after the page. */
const LESSER = {
  head: [answer('head', 2, '200 OK\r\nContent-Length: 4')],
  options: [answer('options', 2, '204 No Content')],
  allow: exchange('allow', 'OPTIONS', '200 OK', 'GET,HEAD'),
  post: exchange('post', 'POST', '200 OK', 'thanks'),
  range: [answer('range', 2, '206 Partial Content\r\nContent-Range: bytes 0-1/4', 'pa')],
  cut: [answer('cut', 2, '200 OK', 'pa', { fields: { 'WARC-Truncated': 'length' } })],
  short: [answer('short', 2, '200 OK\r\nContent-Length: 4', 'pa')],
};
const RIVALS = Object.entries(LESSER).flatMap(([path, records]) => [answer(path, 1, '200 OK', 'page'), ...records]);

describe.each(SOURCES)('from a source of kind %s,', (source) => {
  async function servingRecords(records) {
    const { location } = await collectionOf(source, records);
    return serving(location);
  }

  test('a whole answer to GET outranks parts and answers to other methods', async () => {
    const { get, base } = await servingRecords(RIVALS);
    for (const path of Object.keys(LESSER)) {
      expect((await get(`/timegate/a.com/${path}`)).headers.location, path).toContain('/20240301000001/');
      expect((await get(`/wayback/available?url=a.com/${path}`)).body, path).toContain('/20240301000001/');
      expect(await (await fetch(base + at(2, path))).text(), path).toBe('page');
    }
  });

  test('a 206 that has all of a file is whole, and so is an empty answer to GET', async () => {
    const { get } = await servingRecords([
      answer('v', 1, '200 OK', 'old'),
      answer('v', 2, '206 Partial Content\r\nContent-Range: bytes 0-2/3', 'new'),
      answer('e', 1, '200 OK', 'old'),
      ...exchange('e', 'GET', '200 OK', ''),
    ]);
    expect(await get(at(2, 'v'))).toMatchObject({ status: 200, body: 'new' });
    expect(await get(at(2, 'e'))).toMatchObject({ status: 200, body: '' });
  });

  test('redirects end at the page, keep their modifier, and need no original', async () => {
    const { get, base } = await servingRecords([
      ...[
        moved('in', 0, '/a'),
        moved('a', 0, '/b'),
        moved('b', 0, '/c'),
        moved('c', 0, '/a'),
        moved('self', 0, '#top'),
      ],
      ...['b', 'self'].map((path) => answer(path, 5, '200 OK', 'page')),
      answer('in', 5, '200 OK', 'later'),
      ...[moved('x', 0, '/y'), moved('y', 0, '/x'), moved('old', 0, '/b', { type: 'revisit' })],
    ]);
    for (const path of ['in', 'a', 'b', 'c', 'self', 'old']) {
      expect(await (await fetch(base + at(0, path))).text(), path).toBe('page');
    }
    expect((await get(at(0, 'old'))).headers.location).toBe(base + at(0, 'b'));
    expect((await get(at(0, 'x'))).status).toBe(404);
  });

  test('a memento answers Range', async () => {
    const large = noise(5 << 20);
    const zipped = gzipSync('ABCDEF');
    const { get, base } = await servingRecords([
      answer('plain', 0, '200 OK\r\nETag: "1"', 'ABCDEF'),
      answer('chunked', 0, '200 OK\r\nTransfer-Encoding: chunked', '2\r\nAB\r\n4\r\nCDEF\r\n0\r\n\r\n'),
      answer('zipped', 0, '200 OK\r\nContent-Encoding: gzip', zipped),
      answer('part', 0, '206 Partial Content\r\nContent-Range: bytes 2-4/6', 'CDE'),
      answer('large', 0, '200 OK', large),
    ]);
    async function ask(path, range, more) {
      const { status, headers, body } = await get(at(0, path), { range, ...more });
      expect(Number(headers['content-length'])).toBe(body.length);
      return [status, headers['content-range'], body];
    }
    for (const path of ['plain', 'chunked']) {
      expect(await ask(path, 'bytes=1-2')).toEqual([206, 'bytes 1-2/6', 'BC']);
      expect(await ask(path, 'bytes=4-99')).toEqual([206, 'bytes 4-5/6', 'EF']);
      expect(await ask(path, 'bytes=-1')).toEqual([206, 'bytes 5-5/6', 'F']);
      expect(await ask(path, 'bytes=6-')).toEqual([416, 'bytes */6', '']);
      expect(await ask(path, 'bytes=0-0,2-3')).toEqual([200, undefined, 'ABCDEF']);
      expect(await ask(path, 'bytes=1-', { 'if-range': '"2"' })).toEqual([200, undefined, 'ABCDEF']);
      const { etag } = (await get(at(0, path))).headers;
      expect(await ask(path, 'bytes=1-', { 'if-range': etag })).toEqual([206, 'bytes 1-5/6', 'BCDEF']);
    }
    expect(await ask('zipped', 'bytes=0-0')).toEqual([206, `bytes 0-0/${zipped.length}`, '\x1f']);
    expect(await ask('part', 'bytes=3-')).toEqual([206, 'bytes 3-4/6', 'DE']);
    const response = await fetch(base + at(0, 'large'), { headers: { range: 'bytes=4000000-4100000' } });
    expect(large.subarray(4_000_000, 4_100_001).equals(Buffer.from(await response.arrayBuffer()))).toBe(true);
  });
});

test('get, one row per URL and bestCapture choose alike', async () => {
  const { location, index } = await collectionOf('WACZ', RIVALS);
  expect(surtkit(['get', location, 'a.com/post']).stdout).toBe('page');
  expect(surtkit(['get', location, 'a.com/head', '--closest', '2025']).stdout).toBe('page');
  expect(surtkit(['lookup', location, 'a.com/cut', '--one-per-url', '--closest', '2025']).stdout).toContain('000001');
  for (const path of ['head', 'options', 'range']) {
    expect((await bestCapture(index, `a.com/${path}`, { closest: '2025' })).timestamp).toBe('20240301000001');
  }
});
