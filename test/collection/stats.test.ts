import { join } from 'node:path';
import fc from 'fast-check';
import { parse } from 'tldts';
import { describe, expect, test } from 'vitest';
import { collectStats, openIndex, sampleCaptures } from '../../src/node.js';
import {
  external,
  folderWith,
  inByteOrder,
  lacksExternal,
  linesOf,
  readLines,
  runs,
  surtkit,
  toArray,
} from '../support/files.js';
import { fieldsOf, indexOf, line, manyLines } from '../support/indexes.js';

const hostOf = ({ url }) => new URL(url).hostname.replace(/^www\d*\./, '');
const isPlausible = ({ timestamp }) => timestamp > '1991' && timestamp < '2050';
const VALUES = {
  year: (row) => (isPlausible(row) ? row.timestamp.slice(0, 4) : 'implausible'),
  month: (row) => (isPlausible(row) ? row.timestamp.replace(/(....)(..).*/, '$1-$2') : 'implausible'),
  day: (row) => (isPlausible(row) ? row.timestamp.replace(/(....)(..)(..).*/, '$1-$2-$3') : 'implausible'),
  filename: (row) => row.filename ?? '-',
  host: hostOf,
  domain: (row) => parse(hostOf(row)).domain ?? '-',
  suffix: (row) => parse(hostOf(row)).publicSuffix ?? '-',
  mime: (row) => row.mime ?? '-',
  status: (row) => row.status ?? '-',
};

function count(rows) {
  const times = rows
    .filter(isPlausible)
    .map(({ timestamp }) => timestamp)
    .sort();
  return {
    captures: rows.length,
    urls: new Set(rows.map(({ urlkey }) => urlkey)).size,
    hosts: new Set(rows.map(hostOf)).size,
    bytes: rows.reduce((sum, { length }) => sum + Number(length), 0),
    revisits: rows.filter(({ mime }) => mime === 'warc/revisit').length,
    implausibleDates: rows.length - times.length,
    first: times[0],
    last: times.at(-1),
  };
}

function groupBy(rows, dimensions) {
  const groups = new Map();
  for (const row of rows) {
    const name = dimensions.map((dimension) => VALUES[dimension](row)).join(' ');
    if (!groups.get(name)?.push(row)) groups.set(name, [row]);
  }
  return groups;
}

async function expectRightStats(path, options) {
  const rows = readLines(path).map(fieldsOf);
  const index = await openIndex(path);
  const { by, total, groups } = await collectStats(index, options);
  const periods = by.filter((dimension) => ['year', 'month', 'day'].includes(dimension));
  const wholes = groupBy(rows, periods.length < by.length ? periods : []);
  const expected = Array.from(by.length > 0 ? groupBy(rows, by) : [], ([name, members]) => {
    const values = name.split(' ');
    return {
      values,
      ...count(members),
      share: members.length / (wholes.get('') ?? wholes.get(values.slice(0, periods.length).join(' '))).length,
    };
  });
  expect(total).toEqual(count(rows));
  expect((await toArray(groups)).flat()).toEqual(
    expected.sort((a, b) => (a.values.join(' ') < b.values.join(' ') ? -1 : 1)),
  );
  await index.close();
}

describe('statistics equal an independent count', () => {
  test('on generated indexes', async () => {
    const hosts = fc.constantFrom(
      'a.ac.uk',
      'www.a.ac.uk',
      'a.ac.uk:81',
      'x.a.ac.uk',
      'x.a.ac.uk:81',
      'a1.ac.uk',
      'a-b.ac.uk',
      'a.co.uk',
      '10.0.0.1',
    );
    const rows = fc.array(
      fc.tuple(
        hosts,
        fc.nat(2),
        fc.constantFrom('193801', '201901', '201902', '202001', '297201'),
        fc.constantFrom('text/html', 'warc/revisit', undefined),
      ),
      { minLength: 1, maxLength: 80, size: 'max' },
    );
    const property = fc.asyncProperty(
      rows,
      fc.shuffledSubarray(Object.keys(VALUES)),
      fc.boolean(),
      (list, by, reverse) =>
        expectRightStats(
          indexOf(
            list.map(([host, page, month, mime], i) =>
              line(`http://${host}/${page}`, `${month}02030405`, { mime, length: String(i) }),
            ),
          ),
          { by, reverse },
        ),
    );
    await fc.assert(property, runs(100));
  });

  test('with more groups than are kept in memory', () => {
    const lines = Array.from({ length: 66_000 }, (_, i) =>
      line(
        `http://${i % 3 === 1 ? `h${i}.` : ''}a.example${i % 3 === 2 ? ':81' : ''}/${i % 50}`,
        `${2000 + (i % 7)}0102030405`,
        { offset: String(i) },
      ),
    );
    return expectRightStats(indexOf(lines), { by: ['year', 'host'], memory: 1 << 20 });
  });

  test.skipIf(lacksExternal).each(['iana', 'dupes', 'example'])('on the public index %s', (name) =>
    expectRightStats(external(`archives/public/webrecorder+pywb/cdxj/${name}.cdxj`), {
      by: ['month', 'mime', 'status', 'domain'],
    }),
  );
});

test('the command writes a table, CSV, JSON and a report in which values stay text', () => {
  const path = indexOf([...manyLines(40), line('http://a.com/', undefined, { mime: '=<script>' })]);
  const stats = (...args) => surtkit(['stats', path, '--by', 'mime', ...args]).stdout;
  expect(stats()).toMatch(/text\/html +40 +97\.6%/);
  expect(linesOf(stats('--format', 'csv'))[1]).toMatch(/^'=<script>,1,/);
  expect(JSON.parse(stats('--format', 'json', '--from', '2019')).groups).toMatchObject([
    { mime: '=<script>' },
    { mime: 'text/html', captures: 2 },
  ]);
  const report = join(folderWith(), 'report.html');
  stats('-o', report);
  expect(readLines(report).join()).toMatch(/^(?!.*<script).*=&lt;script&gt;/);
});

describe('a sample', () => {
  /** 20 URLs, of which one has as many captures as all the others. */
  const lines = inByteOrder(
    Array.from({ length: 38 }, (_, i) =>
      line(`http://a.com/${Math.min(i, 19)}`, `2020010100${String(i).padStart(4, '0')}`),
    ),
  );

  test.each([
    ['captures', false, 38, 69.3],
    ['distinct URLs', true, 20, 43.8],
  ])('of %s is uniform', async (_, distinctUrls, population, limit) => {
    const index = await openIndex(indexOf(lines));
    const counts = new Map();
    for (let seed = 0; seed < 4000; seed++) {
      for (const { timestamp } of await sampleCaptures(index, { size: 3, seed, distinctUrls }))
        counts.set(timestamp, (counts.get(timestamp) ?? 0) + 1);
    }
    await index.close();
    // The limit is chi-squared at p = 0.001. A slot drawn from one too few gives over 200.
    const expected = (4000 * 3) / population;
    expect(counts.size).toBe(population);
    expect([...counts.values()].reduce((sum, seen) => sum + (seen - expected) ** 2 / expected, 0)).toBeLessThan(limit);
  });

  test('per year has that many of each, and depends on the seed alone', () => {
    const path = indexOf([...manyLines(2000), line('http://a.com/', '19380101000000')]);
    const sample = (seed) =>
      linesOf(surtkit(['sample', path, '--per-year', '3', '--seed', seed, '--fields', 'timestamp,url']).stdout);
    expect(
      sample('1')
        .map((row) => row.slice(0, 4))
        .sort(),
    ).toEqual(Array.from({ length: 60 }, (_, i) => String(2000 + Math.floor(i / 3))));
    expect(sample('1')).toEqual(sample('1'));
    expect(sample('1')).not.toEqual(sample('2'));
  });
});
