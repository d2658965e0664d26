import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import * as portable from '../../src/index.js';
import { bestCapture, extractCaptures, openIndex, readText, writeIndex } from '../../src/node.js';
import { gzipped, record } from '../support/archives.js';
import { fileWith, folderWith, start } from '../support/files.js';
import { listening, serveFolder } from '../support/http.js';
import { indexOf, line } from '../support/indexes.js';
import { serving } from '../support/server.js';

const sha1 = (body) => `sha1:${createHash('sha1').update(body).digest('hex')}`;
const times = async (results) => (await results.toArray()).map(({ timestamp }) => timestamp);
const rowsOf = async (results) =>
  (await results.toArray()).map((c) => `${c.urlkey} ${c.timestamp} ${c.url} ${c.status}`);
const at = (year) => `${year}-01-01T00:00:00Z`;
const stamp = (year) => `${year}0101000000`;

async function site() {
  const page = (path, year, body, http) => record({ url: `http://a.com/${path}`, date: at(year), body, http });
  const records = [
    page('', 2001, 'first'),
    page('', 2002, 'second'),
    record({
      type: 'revisit',
      url: 'http://a.com/',
      date: at(2003),
      body: '',
      http: 'HTTP/1.1 200 OK\r\nContent-Type: text/html',
      fields: { 'WARC-Payload-Digest': sha1('first') },
    }),
    page('', 2004, 'down', 'HTTP/1.1 503 Unavailable\r\nRetry-After: 9999'),
    page('old', 2001, '', 'HTTP/1.1 301 Moved\r\nLocation: /dir/'),
    page('dir/', 2001, gzipSync('zipped'), 'HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nETag: "e"'),
    ...['dir/?p=2', 'dir/x?b=1&a=%26', 'dir-other', 'caf%C3%A9'].map((path) => page(path, 2002, path)),
    record({ url: 'http://sub.a.com/', date: at(2002), body: 'sub' }),
  ];
  const folder = folderWith({ 'a.warc.gz': gzipped(records) });
  const path = join(folder, 'index.cdxj');
  await writeIndex(join(folder, 'a.warc.gz'), path);
  return { folder, path, local: await openIndex(path) };
}

/** A server whose `answer` gets the query's parameters, and returns a body, or a status, a body and headers. */
async function mock(answer) {
  const requests = [];
  const base = await listening(async (request, response) => {
    const url = new URL(request.url, 'http://mock');
    requests.push({ url: request.url, headers: request.headers });
    const given = await answer(Object.fromEntries(url.searchParams), request);
    const [status, body, headers] = Array.isArray(given) ? given : [200, given];
    response.writeHead(status, headers).end(body);
  });
  return { base, requests };
}

const jsonLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');
const pywbRow = (year, more) => ({
  urlkey: 'com,a)/',
  timestamp: stamp(year),
  url: 'http://a.com/',
  status: '200',
  ...more,
});
const WAYBACK_NAMES = ['urlkey', 'timestamp', 'original', 'mimetype', 'statuscode', 'digest', 'length'];
const waybackRow = (year, digest = '-') => ['com,a)/', stamp(year), 'http://a.com/', 'text/html', '200', digest, '9'];
const memento = (year, body, headers = {}, status = 200) => [
  status,
  body,
  { 'memento-datetime': new Date(at(year)).toUTCString(), ...headers },
];

describe('our own server', () => {
  const QUERIES = [
    ['a.com', {}],
    ['https://www.A.com/', { reverse: true, limit: 3 }],
    ['a.com', { closest: '2002', from: '2002' }],
    ['a.com', { resolveRevisits: true, filter: 'mime=text/html' }],
    ['a.com/dir/x?a=%26&b=1', {}],
    ['a.com/café', {}],
    ['a.com/dir/*', {}],
    ['a.com/dir*', { reverse: true }],
    ['a.com', { match: 'host', collapse: 'urlkey' }],
    ['*.a.com', { from: '2002', to: '2002' }],
  ];

  test.each(['/cdx', '/cdx/search/cdx'])('gives the rows of the local index through %s, in pages', async (api) => {
    const { path, local } = await site();
    const { base } = await serving(path, { maxResults: 2 });
    const index = await openIndex(`cdx+${base}${api}`);
    for (const [url, query] of QUERIES) {
      const expected = await rowsOf(local.lookup(url, query));
      expect(expected).not.toEqual([]);
      expect(await rowsOf(index.lookup(url, query)), url).toEqual(expected);
    }
    expect(await index.lookup('b.com').toArray()).toEqual([]);
    const first = index.lookup('*.a.com', { limit: 5 });
    const rows = [
      ...(await rowsOf(first)),
      ...(await rowsOf(index.lookup('*.a.com', { cursor: await first.nextCursor() }))),
    ];
    expect(rows).toEqual(await rowsOf(local.scan()));
  });

  test.each(['cdx+BASE/cdx', 'cdx+BASE/cdx/search/cdx', 'memento+BASE/'])('gives payloads through %s', async (form) => {
    const { base } = await serving((await site()).path);
    const location = form.replace('BASE', base);
    for (const { openIndex: open, readText: read } of [{ openIndex, readText }, portable]) {
      const index = await open(location);
      const captures = [...(await index.lookup('a.com').toArray()), await index.lookup('a.com/dir/').first()];
      const texts = await Promise.all(captures.map((capture) => read(capture, { index })));
      expect(texts).toEqual(['first', 'second', 'first', 'down', 'zipped']);
    }
    // The latest good capture is the revisit, and not the error after it.
    expect(await start(['get', location, 'a.com']).done).toEqual({ status: 0, stdout: 'first', stderr: '' });
  });

  test('extract marks rebuilt records, and copies those of named archives', async () => {
    const { path, folder } = await site();
    const { base } = await serving(path);
    const index = await openIndex(`cdx+${base.replace('//', '//me:secret@')}/cdx`);
    const output = join(folderWith(), 'out.warc.gz');
    expect(await extractCaptures(index, output, { url: '*.a.com' })).toEqual({ selected: 11, written: 11, damaged: 0 });
    const text = gunzipSync(readFileSync(output)).toString('latin1');
    expect(text.match(/^WARC-Source-URI: /gm)).toHaveLength(11);
    expect(text).toMatch(/^rebuilt: .*mementos/m);
    expect(text).toMatch(/^HTTP\/1.1 301 [^<]*^Location: \/dir\/\r/m);
    expect(text).toMatch(/^ETag: "e"\r/im);
    expect(text).not.toMatch(/secret|x-archive-orig/i);

    const copied = join(folderWith(), 'out.warc.gz');
    await extractCaptures(index, copied, { url: '*.a.com', archives: (await serveFolder(folder)).url });
    const copy = gunzipSync(readFileSync(copied)).toString('latin1');
    expect(copy).toContain('WARC-Type: revisit');
    expect(copy).not.toMatch(/^WARC-Source-URI/m);
  });

  test('access rules hold, also for the original of a revisit', async () => {
    const { base } = await serving((await site()).path);
    const rules = fileWith(
      'rules.aclj',
      'com,a,sub)/ - {"access": "exclude"}\ncom,a)/### - {"access": "block", "before": "20020101000000"}\n',
    );
    const index = await openIndex(`cdx+${base}/cdx`, { rules });
    expect(await index.lookup('sub.a.com').toArray()).toEqual([]);
    expect(await index.lookup('*.a.com').toArray()).toHaveLength(10);
    const [first, second, revisit] = await index.lookup('a.com').toArray();
    expect(await readText(second, { index })).toBe('second');
    for (const capture of [first, revisit])
      await expect(readText(capture, { index })).rejects.toMatchObject({ code: 'blocked' });
  });
});

describe('the Wayback Machine', () => {
  // As in its source, a key resumes after the last row's second, and comes only on request.
  const capped = (rows, cap) =>
    mock(({ resumeKey = '', showResumeKey }) => {
      const from = decodeURIComponent(resumeKey.replaceAll('+', ' '));
      const page = rows.filter((row) => `${row[0]} ${row[1]}` >= from).slice(0, cap);
      const last = page.at(-1);
      const key = showResumeKey && page.length === cap ? [[], [`${encodeURIComponent(last[0])}+${last[1]}%21`]] : [];
      return JSON.stringify(last ? [WAYBACK_NAMES, ...page, ...key] : []);
    });

  test.each(['/cdx/search/cdx', '/other'])('resume keys at %s lose no capture of a shared second', async (path) => {
    const rows = [2001, 2002, 2003, 2003, 2004, 2005].map((year, i) => waybackRow(year, `D${i}`));
    const index = await openIndex(`cdx+${(await capped(rows, 3)).base}${path}`);
    expect((await index.lookup('a.com').toArray()).map(({ digest }) => digest)).toEqual(rows.map((row) => row[5]));
  });

  test('get makes one request for the list and one for the memento, whatever keys the URL has', async () => {
    const url = 'http://www.a.com:80/A/?b=1&a=2';
    const { base, requests } = await mock(({ output }) =>
      output
        ? JSON.stringify([WAYBACK_NAMES, ...[2001, 2002].map((year) => waybackRow(year).with(2, url))])
        : memento(2002, 'page'),
    );
    expect(await start(['get', `cdx+${base}/cdx/search/cdx`, url]).done).toMatchObject({ status: 0, stdout: 'page' });
    expect(requests.map((request) => request.url.split('?')[0])).toEqual([
      '/cdx/search/cdx',
      '/web/20020101000000id_/http://www.a.com/A/',
    ]);
  });

  test.each([
    ['another time', memento(2002, 'page'), /another capture, that of 2002/],
    ['another URL', memento(2001, 'page', { link: '<http://b.com/>; rel="original"' }), /one of http:\/\/b.com/],
    ['another status', memento(2001, '', { location: '/' }, 302), /the status 302/],
    ['the other capture of the second', memento(2001, 'twin'), /same second/],
    ['a page of its own', [200, '<html>'], /gives no memento/],
    ['a refusal', [403, ''], /refuses/],
  ])('a memento is refused if the server gives %s', async (_, reply, message) => {
    const rows = ['page', 'twin'].map((body) => waybackRow(2001, sha1(body)));
    const { base } = await mock(({ output }) => (output ? JSON.stringify([WAYBACK_NAMES, ...rows]) : reply));
    const index = await openIndex(`cdx+${base}/cdx/search/cdx`);
    const capture = await index.lookup('a.com', { filter: `digest=${sha1('page')}` }).first();
    await expect(readText(capture, { index })).rejects.toThrow(message);
  });

  test('a payload that does not fit the listed digest is reported', async () => {
    const table = JSON.stringify([WAYBACK_NAMES, waybackRow(2001, sha1('page'))]);
    const { base } = await mock(({ output }) => (output ? table : memento(2001, 'pa')));
    const { status, stderr } = await start(['get', `cdx+${base}/cdx/search/cdx`, 'a.com']).done;
    expect(status).not.toBe(0);
    expect(stderr).toMatch(/digest/i);
  });
});

describe('pywb and Common Crawl', () => {
  const NONE = [404, '{"message": "No Captures found for: a.com"}'];

  test('every page is read, also after an empty one, and records by range', async () => {
    const archive = gzipped([record({ url: 'http://a.com/', date: at(2002), body: 'crawled' })]);
    const place = { filename: 'a.warc.gz', offset: '0', length: String(archive.length) };
    const pages = [jsonLines([pywbRow(2001)]), NONE, jsonLines([pywbRow(2002, place)])];
    const { base } = await mock(({ url, page = 0, showNumPages }) => {
      if (url.includes('b.com')) return showNumPages ? '{"pages": 0, "pageSize": 1, "blocks": 0}' : NONE;
      return showNumPages ? '{"pages": 3, "pageSize": 1, "blocks": 3}' : pages[page];
    });
    const index = await openIndex(`cdx+${base}/CC-MAIN-2024-10-index`);
    expect(await times(index.lookup('a.com'))).toEqual([stamp(2001), stamp(2002)]);
    expect(await times(index.lookup('b.com'))).toEqual([]);
    const capture = await bestCapture(index, 'a.com', { reverse: true });
    await expect(readText(capture, { index })).rejects.toMatchObject({ option: 'archives' });
    const { url } = await serveFolder(folderWith({ 'a.warc.gz': archive }));
    expect(await readText(capture, { index, archives: url })).toBe('crawled');
  });

  test('similar URLs are no captures, and an unknown collection is an error', async () => {
    const { base } = await mock((_, { url }) => {
      if (url.startsWith('/typo/timemap/')) return [404, '<p>Collection not found: <b>typo</b></p>'];
      return url.startsWith('/typo/') ? '' : jsonLines([pywbRow(2001, { is_fuzzy: '1' })]);
    });
    expect(await times((await openIndex(`cdx+${base}/c/cdx`)).lookup('a.com/?_=1'))).toEqual([]);
    await expect((await openIndex(`cdx+${base}/typo/cdx`)).lookup('a.com').first()).rejects.toThrow(
      'no such collection',
    );
  });

  test.each([100, 101])('an answer of 100 rows is whole only if the server has no more: %i', async (count) => {
    const rows = Array.from({ length: count }, (_, i) => pywbRow(1900 + i));
    const { base } = await mock(({ sort }) => jsonLines((sort ? rows.toReversed() : rows).slice(0, 100)));
    const found = (await openIndex(`cdx+${base}/c/cdx`)).lookup('a.com').toArray();
    if (count === 100) expect(await found).toHaveLength(100);
    else await expect(found).rejects.toThrow('cuts its answers at 100 rows');
  });
});

test("OutbackCDX's numbers and placeholders are read as fields", async () => {
  const names = '["urlkey","timestamp","url","mime","status","digest","redirecturl","length","offset","filename"]';
  const { base, requests } = await mock(
    () => `[${names},["com,a)/",20010101000000123,"http://a.com/","warc/revisit",0,"D","-",7,0,"a.warc"]]`,
  );
  expect(await (await openIndex(`cdx+${base}/c`)).lookup('a.com').toArray()).toEqual([
    {
      ...{ urlkey: 'com,a)/', timestamp: '20010101000000123', url: 'http://a.com/', mime: 'warc/revisit' },
      ...{ digest: 'D', length: 7, offset: 0, filename: 'a.warc' },
    },
  ]);
  expect(requests).toHaveLength(1);
});

test('a TimeMap is read with all its pages', async () => {
  const link = (year) =>
    `<http://x/${stamp(year)}/https://a.com/>; rel="memento"; datetime="${new Date(at(year)).toUTCString()}"`;
  const { base } = await mock((_, { url }) =>
    url === '/2' ? `${link(2001)}\n` : `${link(2002)},\n</2>; rel="timemap"; type="application/link-format",\n`,
  );
  expect(await (await openIndex(`memento+${base}/web`)).lookup('a.com').toArray()).toEqual(
    [2001, 2002].map((year) => ({ urlkey: 'com,a)/', timestamp: stamp(year), url: 'https://a.com/' })),
  );
});

describe('several sources', () => {
  test('merge by time, whatever key a server has, and only the one that lists a capture is asked for it', async () => {
    const serverOf = (year, urlkey) =>
      mock(({ output }) =>
        output ? JSON.stringify([WAYBACK_NAMES, waybackRow(year).with(0, urlkey)]) : memento(year, `of ${year}`),
      );
    const [one, two] = [await serverOf(2003, 'a.com/'), await serverOf(2001, 'com,a,www)/')];
    const local = indexOf([2002, 2004].map((year) => line('http://a.com/', stamp(year))));
    const index = await openIndex([local, ...[one, two].map(({ base }) => `cdx+${base}/cdx/search/cdx`)]);
    expect(await times(index.lookup('a.com'))).toEqual([2001, 2002, 2003, 2004].map(stamp));
    expect(await times(index.lookup('a.com', { closest: '20021201' }))).toEqual([2003, 2002, 2004, 2001].map(stamp));
    const [earliest, ofFile] = await index.lookup('a.com').toArray();
    expect(await readText(earliest, { index })).toBe('of 2001');
    await expect(readText(ofFile, { index })).rejects.toMatchObject({ code: 'not-found' });
    expect([one.requests.length, two.requests.length]).toEqual([1, 2]);
  });

  const HTML = { 'content-type': 'text/html' };
  const FAILURES = [
    ['a 404', [404, '{"message": "Not Found"}']],
    ['a 410', [410, '']],
    ['a blocked site', [403, 'AdministrativeAccessControlException: Blocked Site Error']],
    ['an outage', [503, '']],
    ['an error page', [200, '<html><body>Sorry</body></html>', HTML]],
    ['an empty page', [200, '', HTML]],
    ['other JSON', '{"error": "busy"}'],
    ['a cut table', JSON.stringify([WAYBACK_NAMES, waybackRow(2001)]).slice(0, -1)],
    ['a cut line', jsonLines([pywbRow(2001)]).slice(0, -5)],
    ['a cut TimeMap', '<http://x/1>; rel="memento"; datetime="Mon, 01 J'],
  ];
  test.each(FAILURES)('%s is an error, though a file has captures', async (_, reply) => {
    const { base } = await mock(() => reply);
    for (const location of [`cdx+${base}/cdx`, `memento+${base}/`]) {
      const index = await openIndex([indexOf([line('http://a.com/')]), location], { retries: 0 });
      await expect(index.lookup('a.com').toArray()).rejects.toMatchObject({ code: 'unreadable', file: location });
    }
  });
});

test('requests are retried, few at once, and a failure is not remembered', async () => {
  const state = { failures: 2, open: 0, most: 0 };
  const { base } = await mock(async () => {
    state.open++;
    state.most = Math.max(state.most, state.open);
    await new Promise((resume) => setTimeout(resume, 5));
    state.open--;
    return state.failures-- > 0 ? [429, '', { 'retry-after': '0' }] : '[]';
  });
  const index = await openIndex(`cdx+${base}/cdx/search/cdx`, { retries: 1 });
  await expect(index.lookup('a.com').first()).rejects.toThrow('429, 2 times');
  const found = await Promise.all(['a', 'b', 'c', 'd', 'e'].map((name) => index.lookup(`${name}.com`).toArray()));
  expect(found.flat()).toEqual([]);
  expect(state.most).toBeLessThanOrEqual(2);
});

test('headers and logins reach no origin that a server names', async () => {
  const other = await mock(() => memento(2001, 'elsewhere'));
  const { base, requests } = await mock(({ url, output }) => {
    if (!output) return [302, '', { location: `${other.base}/m` }];
    if (url.includes('b.com')) return [200, '', { link: `<${other.base}/next>; rel="next"` }];
    return jsonLines([pywbRow(2001)]);
  });
  const index = await openIndex(`cdx+${base.replace('//', '//me:pw@')}/c/cdx`, { headers: { 'x-key': 'k' } });
  expect(await readText(await index.lookup('a.com').first(), { index })).toBe('elsewhere');
  await expect(index.lookup('b.com').toArray()).rejects.toThrow('another origin');
  for (const { headers } of requests)
    expect(headers).toMatchObject({ 'x-key': 'k', authorization: `Basic ${btoa('me:pw')}` });
  expect(other.requests.map(({ headers }) => [headers['x-key'], headers.authorization])).toEqual([
    [undefined, undefined],
  ]);
});

test('what a server cannot do is refused without a request', async () => {
  const { base, requests } = await mock(() => '[]');
  const [cdx, timeMap] = [await openIndex(`cdx+${base}/cdx`), await openIndex(`memento+${base}/`)];
  const refused = [
    cdx.scan(),
    cdx.lookup('*'),
    cdx.lookup('a.com', { dialect: 'pywb' }),
    timeMap.lookup('a.com/*'),
    timeMap.lookup('a.com', { body: 'a=1' }),
    timeMap.lookup('a.com', { filter: 'status=200' }),
    timeMap.lookup('a.com', { collapse: 'digest' }),
  ];
  for (const results of refused) await expect(results.toArray()).rejects.toMatchObject({ code: 'unsupported' });
  const { status, stderr } = await start(['merge', `cdx+${base}/cdx`]).done;
  expect([status, stderr]).toEqual([2, expect.stringContaining('cannot be read as a whole')]);
  expect(requests).toEqual([]);
});

test('a server that stands on another has a front page, and 404 for what is not held', async () => {
  const { base } = await serving((await site()).path);
  const { get } = await serving(`memento+${base}/`);
  expect([(await get('/')).status, (await get('/web/2020/http://absent.example/')).status]).toEqual([200, 404]);
});
