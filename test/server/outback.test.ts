import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeCdxj } from '../../src/cdx/cdxj.js';
import { IndexLine } from '../../src/cdx/line.js';
import { DEFAULT_FIELDS } from '../../src/server/outback/fields.js';
import { postedCapture, storedLine } from '../../src/server/outback/posted-line.js';
import { layoutOf } from '../../src/server/outback/rows.js';
import { cdxLine, servingCollections } from '../support/collections-server.js';
import { linesOf, runs } from '../support/files.js';

const RECORDED = JSON.parse(readFileSync('test/fixtures/outbackcdx.json', 'utf8'));

test('the requests that OutbackCDX was sent get the same answers', async () => {
  const server = await servingCollections();
  for (const { path, body, status, urlkey, answer } of RECORDED) {
    const ours = await (body ? server.post(path, body) : server.get(path));
    const text = ours.body.replace(/<message>.*<\/message>|<enddate>\d+<\/enddate>/, '');
    expect.soft(ours.status, path).toBe(status);
    if (status === 200) expect.soft(text, path).toBe(answer);
    if (urlkey && !/nine/.test(path)) expect.soft(ours.headers['outbackcdx-urlkey'], path).toBe(urlkey);
  }
});

async function servingYears(options = {}) {
  const server = await servingCollections(options);
  const revisit = cdxLine('http://a.com/', '2023').replace('text/html', 'warc/revisit');
  await server.post(
    '/c',
    [...['2020', '2021', '2022'].map((year) => cdxLine('http://a.com/', year)), revisit].join('\n'),
  );
  const years = async (query) =>
    linesOf((await server.get(`/c?url=a.com&fl=timestamp&${query}`)).body).map((time) => time.slice(0, 4));
  return { ...server, years };
}

test("a negative limit gives the last rows, so warcprox's query gets the newest original", async () => {
  const server = await servingYears();
  const { body } = await server.get('/c?url=http://a.com/&fl=timestamp,digest&filter=!mimetype:warc/revisit&limit=-1');
  expect(body).toBe(`20220101000000 ${'A'.repeat(32)}\n`);
  expect(await server.years('limit=-2')).toEqual(['2022', '2023']);
  expect(await server.years('limit=-2&sort=reverse')).toEqual(['2021', '2020']);
});

test.each([
  'url=a.com&accesspoint=public',
  'url=a.com&omitselfredirects=true',
  'url=a.com&url=b.com',
  'url=a.com&urlkey=com,a)/',
  'url=a.com&output=xml',
  'url=a.com&matchType=near',
  'url=a.com&sort=random',
  'url=a.com&limit=many',
  'url=a.com&filter=status',
  'url=a.com&filter=url:(',
  'url=a.com&collapse=url&collapseToLast=url',
  'url=a.com&requestBody=a',
  'limit=1',
  'q=type:other+url:a.com',
  'q=type:urlquery',
  'q=url:a.com&filter=status:200',
  'q=url:a.com+date:soon',
])('%s is refused', async (query) => {
  expect((await (await servingYears()).get(`/c?${query}`)).status).toBe(400);
});

test('an answer is never cut: it is whole, or refused if the operator set a cap', async () => {
  const server = await servingCollections();
  const lines = Array.from({ length: 3000 }, (_, i) => cdxLine(`http://a.com/${i}`, '2020'));
  await server.post('/c', lines.join('\n'));
  expect(JSON.parse((await server.get('/c?url=a.com/*&output=json')).body)).toHaveLength(3001);
  const capped = await servingYears({ maxResults: 3 });
  expect((await capped.get('/c?url=a.com')).status).toBe(400);
  expect((await capped.get('/c?q=url:a.com')).status).toBe(400);
  expect((await capped.get('/c?q=url:a.com&count=3')).status).toBe(200);
  expect(await capped.years('limit=3')).toHaveLength(3);
  expect(await capped.years('from=2021')).toHaveLength(3);
});

test('XML keeps to its dates, and any URL stays text', async () => {
  const server = await servingYears();
  const { body } = await server.get('/c?q=url:a.com+startdate:2021+enddate:2021');
  expect(body.match(/<capturedate>\d+/g)).toEqual(['<capturedate>20210101000000']);
  await server.post('/c', `- 2020 ${JSON.stringify({ url: 'http://b.com/<a> &\x01' })}`);
  expect((await server.get('/c?q=type:prefixquery+url:b.com')).body).toContain('http://b.com/&lt;a&gt; &amp;%01<');
  expect((await server.get('/c?url=b.com/*&fl=url,status')).body).toBe('http://b.com/<a>%20&%01 0\n');
});

test.each([
  ['com,a)/f?__wb_method=post&a=1&a=1&q=2', 'http://a.com/f?a=1', 'com,a)/f?__wb_method=post&a=1&a=1&q=2'],
  ['a.com/f?B=%7E&__wb_method=PUT&q=2', 'http://a.com/f?B=%7E', 'com,a)/f?__wb_method=put&b=~&q=2'],
  ['com,a)/f?__wb_method=post', 'http://a.com/f#top', 'com,a)/f?__wb_method=post'],
  ['-', 'http://a.com/f?__wb_method=post', 'com,a)/f?__wb_method=post'],
])('the key %s keeps its request', (key, url, expected) => {
  expect(postedCapture(cdxLine(url, '2020').replace('-', key), { name: '' }).urlkey).toBe(expected);
});

test('the shortcuts for usual lines agree with the general paths', () => {
  const word = fc.oneof(fc.stringMatching(/^[!-~]{1,12}$/), fc.constantFrom('-', 'sha1:', 'sha1:AB', 'a b', 'é'));
  const captures = fc.record({
    urlkey: fc.constantFrom('-', 'com,a)/', 'com,a)/?__wb_method=post'),
    timestamp: fc.constant('20200101000000'),
    url: fc.oneof(fc.webUrl({ withQueryParameters: true }), word),
    mime: word,
    status: fc.nat(999),
    digest: word,
    length: fc.nat(),
    offset: fc.nat(),
    filename: word,
  });
  const origin = { name: '' };
  const agree = (capture) => {
    const text = encodeCdxj(capture);
    expect(storedLine(text, origin)).toBe(encodeCdxj(postedCapture(text, origin)));
    const line = IndexLine.parse(text);
    expect(layoutOf('cdx', undefined).row(line)).toBe(layoutOf('cdx', DEFAULT_FIELDS).row(line));
  };
  fc.assert(fc.property(captures, agree), runs(500));
});
