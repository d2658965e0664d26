import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { beforeAll, expect, test } from 'vitest';
import { writeIndex } from '../../src/node.js';
import { gzipped, record } from '../support/archives.js';
import { folderWith, linesOf, surtkit } from '../support/files.js';
import { serving } from '../support/server.js';

const at = (year, more) =>
  record({ url: 'https://a.com/?q=1', date: `${year}-01-01T00:00:00Z`, body: `in ${year}`, ...more });
const folder = folderWith({
  'a.warc.gz': gzipped([
    at(2019, {
      http: 'HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nSet-Cookie: a=1\r\nRefresh: 0; url=http://live.example/\r\nAccess-Control-Allow-Origin: *\r\nTransfer-Encoding: chunked',
      body: '2\r\nhi\r\n0\r\n\r\n',
    }),
    at(2020, { url: 'http://a.com/?q=1', http: 'HTTP/1.1 301 Moved\r\nLocation: https://a.com/?q=1' }),
    at(2020, { date: '2020-01-01T00:00:01Z' }),
    at(2021, { http: 'HTTP/1.1 200 OK\r\nContent-Encoding: gzip', body: gzipSync('zipped') }),
    record({ url: 'http://d.com/', http: 'HTTP/1.1 301 Moved\r\nLocation: https://d.com/' }),
    record({ url: 'http://b.com/"><script>é\x01</script>' }),
  ]),
});
const index = join(folder, 'index.cdxj');
beforeAll(() => writeIndex(folder, index));

test('the TimeGate negotiates on the date', async () => {
  const { get, base } = await serving(index);
  const { status, headers } = await get('/timegate/https://a.com/?q=1', {
    'accept-datetime': 'Tue, 01 Jan 2019 12:00:00 GMT',
  });
  expect([status, headers.location, headers.vary, headers['memento-datetime']]).toEqual([
    302,
    `${base}/web/20190101000000/https://a.com/?q=1`,
    'accept-datetime',
    undefined,
  ]);
  expect(headers.link).toContain(
    `<https://a.com/?q=1>; rel="original", <${base}/timemap/link/https://a.com/?q=1>; rel="timemap"`,
  );
  expect((await get('/timegate/a.com/?q=1')).headers.location).toContain('/20210101000000/');
  expect((await get('/timegate/a.com/?q=1', { 'accept-datetime': 'soon' })).status).toBe(400);
  expect((await get('/timegate/c.com')).status).toBe(404);
});

test('the TimeMap lists every memento', async () => {
  const { headers, body } = await (await serving(index)).get('/timemap/link/https://a.com/?q=1');
  expect(headers['content-type']).toBe('application/link-format');
  expect(linesOf(body).map((link) => /rel="(.*?)"/.exec(link)[1])).toEqual([
    'original',
    'self',
    'timegate',
    'first memento',
    'memento',
    'memento',
    'last memento',
  ]);
});

test('a memento is the stored response in a sandbox, and none of its headers acts on our origin', async () => {
  const { get, base } = await serving(index);
  const { headers, body } = await get('/web/20190101000000/https://a.com/?q=1');
  expect([body, headers['content-type'], headers['memento-datetime']]).toEqual([
    'hi',
    'text/html',
    'Tue, 01 Jan 2019 00:00:00 GMT',
  ]);
  expect(headers['content-security-policy']).toMatch(/^sandbox(?![^;]*(?:scripts|same-origin)).*default-src 'none'/);
  expect(Object.keys(headers).filter((name) => /cookie|^refresh|^access-control/.test(name))).toEqual([]);
  expect(await (await fetch(`${base}/web/2021/https://a.com/?q=1`)).text()).toBe('zipped');
});

test('an archived redirect stays inside, and does not lead back to itself', async () => {
  const { base } = await serving(index);
  const response = await fetch(`${base}/web/20200101000000/http://a.com/?q=1`);
  expect([response.url, await response.text()]).toEqual([`${base}/web/20200101000001/https://a.com/?q=1`, 'in 2020']);
  expect((await fetch(`${base}/web/2020/http://d.com/`)).status).toBe(404);
});

test('a replay tool is linked to instead', async () => {
  const { get } = await serving(index, { replayUrl: 'https://r.example/?ts={timestamp}&url={url}' });
  expect((await get('/web/2021/https://a.com/?q=1')).headers.location).toBe(
    'https://r.example/?ts=20210101000000&url=https%3A%2F%2Fa.com%2F%3Fq%3D1',
  );
  expect((await get('/web/20190101000000id_/https://a.com/?q=1')).body).toBe('hi');
});

test('URLs stay text in the page and in headers', async () => {
  const { get, base } = await serving(index);
  const { body } = await get('/?url=b.com&match=host');
  expect(body).toMatch(/^(?![^]*<script)[^]*&quot;&gt;&lt;script&gt;/);
  const { status, headers } = await get(new RegExp(`href="${base}(/web/.*?)"`).exec(body)[1]);
  expect([status, headers.link]).toEqual([
    200,
    expect.stringContaining('<http://b.com/%22%3E%3Cscript%3E%C3%A9%01%3C/script%3E>; rel="original"'),
  ]);
  expect((await get('/?url=%22%3E%3Cscript%3E')).body).not.toContain('<script');
});

test("a page is shown, and not the crawler's notes on it, a namesake, or a redirect to itself", async () => {
  const second = (n) => `2020-01-01T00:00:0${n}Z`;
  const own = folderWith({
    'a.warc.gz': gzipped([
      record({ url: 'http://a.com/p', date: second(0), body: 'page' }),
      record({ url: 'http://a.com/P', date: second(0), body: 'namesake' }),
      record({ url: 'http://a.com/p', date: second(0), type: 'metadata', fields: { 'Content-Type': 'text/anvl' } }),
      record({ url: 'http://a.com/p', date: second(1), type: 'metadata' }),
      record({ url: 'http://a.com/c', date: second(0), http: 'HTTP/1.1 302 Found\r\nLocation: /c' }),
      record({ url: 'http://a.com/c', date: second(1) }),
    ]),
  });
  const path = join(own, 'index.cdxj');
  await writeIndex(own, path);
  const { get, base } = await serving(path);
  expect((await get('/web/20200101000000/http://a.com/p')).body).toBe('page');
  expect((await get('/timegate/http://a.com/p')).headers.location).toBe(`${base}/web/20200101000000/http://a.com/p`);
  expect((await get('/web/20200101000000/http://a.com/c')).headers.location).toBe(
    `${base}/web/20200101000001/http://a.com/c`,
  );
  expect(surtkit(['get', path, 'a.com/p', '--closest', '2021']).stdout).toBe('page');
  expect(['a.com/p', 'a.com/P'].map((url) => surtkit(['get', path, url]).stdout)).toEqual(['page', 'namesake']);
});
