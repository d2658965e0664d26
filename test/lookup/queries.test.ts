import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mergeIndexes, openIndex } from '../../src/node.js';
import { zip } from '../support/archives.js';
import { fileWith, folderWith, inByteOrder, runs, textOf } from '../support/files.js';
import { fieldsOf, indexOf, line } from '../support/indexes.js';

const HOSTS = ['a.com', 'a.com:81', 'x.a.com', 'x.a.com:81', 'a-shop.com', 'ab.com', 'b.org'];
const PATHS = ['/', '/p', '/p/q', '/pq', '/p?x=1'];
const TIMES = [
  '20190101000000',
  '20191231235959',
  '20200101000000',
  '20200101000002',
  '20200615120000',
  '20210101000000',
];

const rows = fc.array(
  fc.tuple(
    fc.constantFrom(...HOSTS),
    fc.constantFrom(...PATHS),
    fc.constantFrom(...TIMES),
    fc.constantFrom('200', '404'),
    fc.constantFrom('AAAA', 'BBBB'),
  ),
  { minLength: 1, maxLength: 250, size: 'max' },
);
const toLines = (list) =>
  inByteOrder(
    list.map(([host, path, time, status, digest], i) =>
      line(`http://${host}${path}`, time, {
        status,
        digest,
        length: '1',
        offset: String(1000 + i),
        filename: 'f'.repeat(1 + (i % 400)),
      }),
    ),
  );

const converted = (name, options) => async (lines) => {
  const path = join(folderWith(), name);
  await mergeIndexes(indexOf(lines), path, options);
  return path;
};

const LAYOUTS = {
  cdxj: async (lines) => indexOf(lines),
  'cdxj from Windows': async (lines) => fileWith('a.cdxj', `\ufeff${lines.join('\r\n')}`),
  blob: async (lines) => new Blob([textOf(lines)]),
  cdx: converted('a.cdx', {}),
  zipnum: converted('a.idx', { linesPerBlock: 3, shardSize: 900 }),
  'zipnum with !meta': converted('a.idx', { format: 'zipnum-meta', linesPerBlock: 4, shardSize: 2000 }),
  folder: async (lines) =>
    folderWith(
      Object.fromEntries(
        [0, 1, 2].map((part) => [`${part}.cdxj`, textOf(lines.filter((_, i) => i % 3 === part || i % 7 === 0))]),
      ),
    ),
  async wacz(lines) {
    const folder = folderWith();
    await mergeIndexes(indexOf(lines), join(folder, 'index.idx'), {
      dataFile: join(folder, 'index.cdx.gz'),
      linesPerBlock: 5,
    });
    return fileWith(
      'a.wacz',
      await zip(
        Object.fromEntries(
          ['index.idx', 'index.cdx.gz'].map((name) => [`indexes/${name}`, readFileSync(join(folder, name))]),
        ),
      ),
    );
  },
};

const FILTERS = {
  'status=200': (row) => row.status === '200',
  '!digest:BB': (row) => !row.digest.includes('BB'),
  'url~q$': (row) => row.url.endsWith('q'),
};

const queries = fc.record(
  {
    host: fc.constantFrom(...HOSTS),
    path: fc.constantFrom(...PATHS),
    match: fc.constantFrom('exact', 'prefix', 'host', 'domain'),
    from: fc.constantFrom('2019', '2020', '20200101000001'),
    to: fc.constantFrom('2019', '202001', '20200615120000'),
    closest: fc.constantFrom(...TIMES, '20200101000001'),
    reverse: fc.boolean(),
    limit: fc.integer({ min: 1, max: 9 }),
    filter: fc.constantFrom(...Object.keys(FILTERS)),
    collapse: fc.constantFrom('digest', 'timestamp:4', 'urlkey'),
  },
  { requiredKeys: ['host', 'path', 'match'] },
);

const secondsOf = (time) => Date.parse(time.replace(/(....)(..)(..)(..)(..)(..)/, '$1-$2-$3T$4:$5:$6Z'));

/** The answer without its limit, by reading every line. */
function naive(lines, { host, path, match, from = '', to = '9', closest, reverse, filter, collapse }) {
  const name = host.split(':')[0];
  const matches = {
    exact: (url) => url === `http://${host}${path}`,
    prefix: (url) => url.startsWith(`http://${host}${path}`),
    host: (url) => new URL(url).hostname === name,
    domain: (url) => `.${new URL(url).hostname}`.endsWith(`.${name}`),
  }[match];
  let found = lines
    .map(fieldsOf)
    .filter(
      (row) =>
        matches(row.url) &&
        row.timestamp >= from &&
        row.timestamp.slice(0, to.length) <= to &&
        (!filter || FILTERS[filter](row)),
    );
  const valueOf = (row) => row[collapse.split(':')[0]].slice(0, collapse.split(':')[1]);
  const collapsed = () =>
    collapse ? found.filter((row, i) => i === 0 || valueOf(row) !== valueOf(found[i - 1])) : found;
  const byDistance = (list) =>
    list.toSorted(
      (a, b) =>
        Math.abs(secondsOf(a.timestamp) - secondsOf(closest)) - Math.abs(secondsOf(b.timestamp) - secondsOf(closest)),
    );
  if (closest && match !== 'exact') return byDistance(collapsed());
  found = closest ? byDistance(found) : reverse ? found.toReversed() : found;
  return collapsed();
}

test.each(Object.keys(LAYOUTS))('every query on %s equals a scan, and pages give each row once', async (layout) => {
  const property = fc.asyncProperty(rows, fc.array(queries, { minLength: 20, maxLength: 20 }), async (list, asked) => {
    const lines = toLines(list);
    const index = await openIndex(await LAYOUTS[layout](lines));
    for (const { host, path, ...query } of asked) {
      if (query.closest && query.match !== 'exact') query.limit ??= 1000;
      const expected = naive(lines, { host, path, ...query }).map(({ offset }) => +offset);
      const found = [];
      for (let cursor, page = 0; page === 0 || cursor; page++) {
        const results = index.lookup(host + path, { ...query, cursor });
        const offsets = (await results.toArray()).map(({ offset }) => offset);
        expect(offsets, JSON.stringify({ host, path, query, page })).toEqual(
          expected.slice(found.length, query.limit && found.length + query.limit),
        );
        found.push(...offsets);
        cursor = await results.nextCursor();
      }
      expect(found).toEqual(expected);
    }
    await index.close();
  });
  await fc.assert(property, runs(20));
});

test.each(['127.0.0.1:8080/', 'localhost:8080/', 'a.example:8080/', '[::1]:8080/'])(
  'a URL typed as %s gives each capture once',
  async (typed) => {
    const index = await openIndex(indexOf([line(`http://${typed}`)]));
    expect(await index.lookup(typed).toArray()).toHaveLength(1);
  },
);
