import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { mergeIndexes } from '../../src/node.js';
import {
  external,
  folderWith,
  inByteOrder,
  lacksExternal,
  linesOf,
  readJsonLines,
  readLines,
  ROOT,
} from '../support/files.js';
import { fieldsOf, indexOf, line, manyLines } from '../support/indexes.js';
import { serving } from '../support/server.js';

const OWN_RECORDING = join(ROOT, 'test/fixtures/pywb-server');

describe.each([
  {
    name: 'our corpus',
    recording: join(OWN_RECORDING, 'queries.jsonl'),
    indexes: OWN_RECORDING,
    rowsOfDomain: readLines(join(OWN_RECORDING, 'index.cdxj')).filter((text) => text.startsWith('org,example)')).length,
    distinctDigests: 2,
    original: { mime: 'text/html', status: '200', 'orig.offset': '212' },
  },
  {
    name: 'its own samples',
    isExternal: true,
    recording: external('archives/expected/pywb-server/queries.jsonl'),
    indexes: external('archives/public/webrecorder+pywb'),
    // 37 blocks of 5 lines and one of 3, of which 4 lines are of example.com.
    rowsOfDomain: 37 * 5 + 3 - 4,
    distinctDigests: 1,
    original: { mime: 'application/octet-stream', status: '200', 'orig.offset': '198285' },
  },
])('the answers of pywb for $name', ({ isExternal, recording, indexes, rowsOfDomain, distinctDigests, original }) => {
  const isSkipped = isExternal && lacksExternal;
  const recorded = isSkipped ? [] : readJsonLines(recording);
  test.skipIf(isSkipped)('are recorded', () => expect(recorded.length).toBeGreaterThan(50));

  const rowCount = (count) => (body) => expect(linesOf(body)).toHaveLength(count);
  const DIFFERENCES = [
    [
      /filter==mime:revisit|filter=~mime:revisit|\?_=123&fl/,
      'no fuzzy retry, which in pywb drops the filter or the query',
      rowCount(0),
    ],
    [/collapse=digest/, 'collapse works, where pywb ignores it', rowCount(distinctDigests)],
    [/matchType=bad/, 'the message lists the choices', (body) => expect(body).toContain('choose from exact')],
    [
      /^url=\w+\.org&matchType=domain&fl=/,
      'without a page all rows come, where pywb gives the first page in silence',
      rowCount(rowsOfDomain),
    ],
    [
      /output=text&showNumPages=true/,
      'a plain file has pages too, where pywb gives the rows',
      (body) => expect(JSON.parse(body).pages).toBe(1),
    ],
    [
      /resolveRevisits/,
      "a revisit also has its original's URL and time",
      (body) => expect(JSON.parse(linesOf(body)[1])).toMatchObject(original),
    ],
  ];
  // pywb ignores these in silence.
  const REFUSED = /output=text&(?:page=3|showResumeKey=true|offset=3)/;
  // These name pywb's collection.
  const withoutSource = (body) =>
    body.replace(/, "source": "\w+", "source-coll": "\w+"| (cdxj?) \1$|; collection="\w+"/gm, '');

  test.each(recorded)('$index $query', async ({ index, query, status, contentType, body }) => {
    const answer = await (await serving(join(indexes, index))).get(`/cdx?${query}`);
    if (REFUSED.test(query)) {
      expect(answer.status).toBe(400);
      return;
    }
    expect([answer.status, answer.headers['content-type']]).toEqual([status, contentType]);
    const difference = DIFFERENCES.find(([pattern]) => pattern.test(query));
    const normal = (text) =>
      query.includes('showPagedIndex=true&output=json') ? linesOf(text).map((row) => JSON.parse(row)) : text;
    if (difference) difference[2](answer.body);
    else expect(normal(answer.body)).toEqual(normal(withoutSource(body)));
  });
});

const LINES = ['2019', '2020', '2021', '2022'].map((year, i) =>
  line('http://a.com/', `${year}0101000000`, { status: ['200', '404', '200', '301'][i], digest: `sha1:D${i >> 1}` }),
);

test('the queries that pywb sends to a remote index', async () => {
  const { get } = await serving(indexOf(LINES));
  expect(linesOf((await get('/cdx?url=http%3A//a.com/&closest=&sort=closest&matchType=prefix')).body)).toEqual(LINES);
  expect(
    linesOf((await get('/cdx?url=http%3A//a.com/&closest=20210101&sort=closest&limit=1&matchType=exact')).body),
  ).toEqual([LINES[2]]);
});

describe("the Wayback Machine's API", () => {
  test.each([
    ['limit=1', 'com,a)/ 20190101000000 http://a.com/ text/html 200 D0 100\n'],
    ['fl=statuscode&filter=statuscode:20', ''],
    ['fl=statuscode&filter=!statuscode:[34]..', '200\n200\n'],
    ['fl=statuscode&filter=~statuscode:04', '404\n'],
    ['fl=statuscode&filter=digest:D1', '200\n301\n'],
    ['fl=statuscode&collapse=digest', '200\n200\n'],
    ['fl=statuscode&limit=-2', '200\n301\n'],
    ['fl=statuscode&limit=-1&collapse=digest', '200\n'],
    ['fl=statuscode&offset=1&limit=2', '404\n200\n'],
    ['fl=statuscode&offset=9', ''],
    ['fl=statuscode&from=2020&to=2020&output=json', '[["statuscode"],\n["404"]]\n'],
    ['from=2030&output=json', '[]\n'],
    ['showNumPages=true', '1\n'],
    ['page=1', ''],
    ['fl=1&filter=4:200', '20190101000000\n20210101000000\n'],
    ['fl=statuscode&filter=.*%20404%20.*', '404\n'],
    ['fl=statuscode&filter=~!%20200%20D', '404\n301\n'],
    ['fl=statuscode&filter=.*%20D1%20-%20-%20100%200%20a.warc.gz', '200\n301\n'],
    ['fl=statuscode&filter=redirect:[-x]&limit=1', '200\n'],
    ['fl=statuscode&filter=!digest:sha1:D1', '200\n404\n'],
    ['fl=statuscode&collapse=5', '200\n200\n'],
    ['fl=statuscode&collapse=1:3', '200\n404\n'],
    ['fl=statuscode&collapseTime=3', '200\n404\n200\n'],
    ['fl=statuscode&last=true', '301\n'],
    ['fl=statuscode&limit=-1&sort=reverse', '301\n'],
    ['fl=statuscode&fastLatest=true&limit=2', '200\n301\n'],
    ['fl=statuscode&sort=closest&closest=now&limit=1', '301\n'],
    ['fl=timestamp&sort=closest&closest=now&collapse=digest', '20210101000000\n20190101000000\n'],
    ['limit=1&showDupeCount=true', 'com,a)/ 20190101000000 http://a.com/ text/html 200 D0 100 0\n'],
    ['fl=digest,dupecount&showDupeCount=true', 'D0 0\nD0 1\nD1 0\nD1 1\n'],
    ['fl=digest,dupecount&showDupeCount=true&offset=1&limit=1', 'D0 1\n'],
    ['fl=digest,dupecount&showDupeCount=true&limit=-1', 'D1 1\n'],
    ['fl=statuscode,skipcount&showSkipCount=true&filter=!statuscode:404', '200 1\n200 0\n301 0\n'],
    [
      'fl=skipcount,endtimestamp&collapse=timestamp:3&showSkipCount=true&lastSkipTimestamp=true',
      '0 20190101000000\n2 20220101000000\n',
    ],
    ['fl=groupcount,uniqcount&collapse=urlkey&showUniqCount=true&limit=1', '4 2\n'],
    ['fl=statuscode&gzip=false&showDupeCount=false&_=123&limit=1&limit=1', '200\n'],
  ])('%s', async (query, body) => {
    expect((await (await serving(indexOf(LINES))).get(`/cdx/search/cdx?url=a.com&${query}`)).body).toBe(body);
  });

  test.each(['collapseTime=3', 'showDupeCount=true&showSkipCount=true&filter=!4:404', 'collapse=5&closest=2021'])(
    'resume keys give the rows of %s one by one',
    async (query) => {
      const { get } = await serving(indexOf(LINES));
      const path = `/cdx/search/cdx?url=a.com&${query}`;
      const rows = [];
      let key = '';
      while (key !== undefined) {
        const [row, next] = linesOf((await get(`${path}&limit=1&showResumeKey=true&resumeKey=${key}`)).body);
        rows.push(row);
        key = next;
      }
      expect(rows).toEqual(linesOf((await get(path)).body));
    },
  );

  test('a resume key goes on exactly', async () => {
    const { get } = await serving(indexOf(LINES));
    const page = async (more) =>
      JSON.parse(
        (await get(`/cdx/search/cdx?url=a.com&fl=statuscode&output=json&limit=3&showResumeKey=true${more}`)).body,
      );
    const first = await page('');
    expect(first).toEqual([['statuscode'], ['200'], ['404'], ['200'], [], [expect.any(String)]]);
    expect(await page(`&resumeKey=${first.at(-1)}`)).toEqual([['statuscode'], ['301']]);
  });

  test('availability gives the latest or closest good capture', async () => {
    const { get, base } = await serving(indexOf(LINES));
    const ask = async (query) => JSON.parse((await get(`/wayback/available?${query}`)).body);
    expect(await ask('url=a.com')).toEqual({
      url: 'a.com',
      archived_snapshots: {
        closest: {
          status: '200',
          available: true,
          url: `${base}/web/20210101000000/http://a.com/`,
          timestamp: '20210101000000',
        },
      },
    });
    expect(await ask('url=a.com&timestamp=20191201')).toMatchObject({
      timestamp: '20191201',
      archived_snapshots: { closest: { timestamp: '20190101000000' } },
    });
    expect(await ask('url=b.com')).toEqual({ url: 'b.com', archived_snapshots: {} });
  });
});

test.each([
  ['closest=now&limit=1', [3]],
  ['from_ts=2021', [2, 3]],
  ['collapseTime=3', [0, 1, 3]],
  ['collapseTime=3&sort=reverse', [3, 1, 0]],
  ['collapseTime=3&closest=now', [3, 1, 0]],
])("pywb's API with %s", async (query, rows) => {
  const lines = LINES.map((text) => text.replace('"404"', '"200"'));
  const { get } = await serving(indexOf(lines));
  expect(linesOf((await get(`/cdx?url=a.com&${query}`)).body)).toEqual(rows.map((row) => lines[row]));
});

const UNUSABLE_IN_BOTH = [
  ...['sort=newest', 'output=xml', 'reverse=maybe', 'closest=soon', 'limit=1&limit=2', 'matchtype=prefix'],
  ...['collapse=timestamp:x', 'collapse=timestamp:0', 'collapseToLast=digest', 'allowFuzzy=true'],
  ...['showPagedIndex=true', 'page=0&resumeKey=YzEgMjAxOQ'],
];

test.each([
  ...UNUSABLE_IN_BOTH.flatMap((query) => [`/cdx?${query}`, `/cdx/search/cdx?${query}`]),
  ...['offset=1', 'showDupeCount=true', 'last=true', 'filter=4:200', 'collapse=4'].map((query) => `/cdx?${query}`),
  ...[
    ...['output=memento', 'fields=url', 'filter=statuscod:200', 'filter=11:x', 'collapse=nothing', 'fl=dupecount'],
    ...['lastSkipTimestamp=true', 'closest=2020&sort=reverse', 'closest=2020&limit=-1'],
    'fastLatest=true&matchType=host',
  ].map((query) => `/cdx/search/cdx?${query}`),
])('%s is refused', async (path) => {
  expect((await (await serving(indexOf(LINES))).get(`${path}&url=a.com`)).status).toBe(400);
});

describe.each(['/cdx', '/cdx/search/cdx'])('the pages of %s hold each row once', (api) => {
  test.each([
    ['a sorted file', 0],
    ['a ZipNum and a sorted file', 200],
  ])('on %s', async (_, zipped) => {
    const lines = manyLines(500);
    const indexes = [indexOf(lines.slice(zipped))];
    if (zipped > 0) {
      indexes.push(join(folderWith(), 'a.idx'));
      await mergeIndexes(indexOf(lines.slice(0, zipped)), indexes[1], { linesPerBlock: 7 });
    }
    const { get } = await serving(indexes, { maxResults: 125 });
    const ask = (query) => get(`${api}?url=*.example&fl=offset${api === '/cdx' ? '&output=text' : ''}&${query}`);
    const count = JSON.parse((await ask('showNumPages=true')).body);
    const pages = await Promise.all([0, 1, 2, 3].map((page) => ask(`page=${page}`)));
    expect(count.pages ?? count).toBe(4);
    expect(pages.flatMap(({ body }) => linesOf(body))).toEqual(inByteOrder(lines).map((text) => fieldsOf(text).offset));
    expect(pages.map(({ headers }) => headers.link).filter(Boolean)).toEqual([]);
    expect(await ask('page=4')).toMatchObject(api === '/cdx' ? { status: 400 } : { status: 200, body: '' });
  });
});

test.each([7, 900])('an answer cut at %i rows links to the rest', async (maxResults) => {
  const lines = inByteOrder(manyLines(maxResults * 2 + 1));
  const { get } = await serving(indexOf(lines), { maxResults });
  const rows = [];
  for (let query = '?url=*.example'; query;) {
    const { body, headers } = await get(`/cdx${query}`);
    rows.push(...linesOf(body));
    query = /<(.*)>; rel="next"/.exec(headers.link)?.[1];
  }
  expect(rows).toEqual(lines);
});

test('the pages of a ZipNum hold each row once', async () => {
  const [lines, path] = [inByteOrder(manyLines(500)), join(folderWith(), 'a.idx')];
  await mergeIndexes(indexOf(lines), path, { linesPerBlock: 7 });
  const { get } = await serving(path);
  const { pages } = JSON.parse((await get('/cdx?url=*.example&showNumPages=true')).body);
  const bodies = await Promise.all(
    Array.from({ length: pages }, async (_, page) => (await get(`/cdx?url=*.example&page=${page}`)).body),
  );
  expect([pages, linesOf(bodies.join(''))]).toEqual([8, lines]);
});

test('a pattern that would backtrack for ages is answered', async () => {
  const { get } = await serving(indexOf([line(`http://a.com/${'a'.repeat(5000)}`)]));
  expect(await get(`/cdx?url=a.com/*&filter=~url:${encodeURIComponent('.*(a+)+b')}`)).toMatchObject({
    status: 200,
    body: '',
  });
});
