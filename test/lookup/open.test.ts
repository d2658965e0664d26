import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { dialects, mergeIndexes, openIndex, parseKey, surt, SurtkitError, writeIndex } from '../../src/node.js';
import { messyUrls, realisticUrls } from '../../src/testing.js';
import { gzipped, record } from '../support/archives.js';
import {
  CLI,
  external,
  filesBelow,
  fileWith,
  folderWith,
  inByteOrder,
  lacksExternal,
  runs,
  textOf,
  written,
} from '../support/files.js';
import { indexOf, line, manyLines } from '../support/indexes.js';

async function lookup(location, url, query = {}, options = {}) {
  const index = await openIndex(location, options);
  return index
    .lookup(url, query)
    .toArray()
    .finally(() => index.close());
}

test('every written line is found again, whichever dialect keyed it', async () => {
  const urls = fc.array(
    fc.oneof(
      realisticUrls(),
      messyUrls().filter((url) => /^https?:\/\//.test(url)),
    ),
    { minLength: 1, maxLength: 30 },
  );
  const property = fc.asyncProperty(urls, fc.constantFrom(...Object.keys(dialects)), async (list, dialect) => {
    const path = join(folderWith(), 'a.cdxj');
    await writeIndex(fileWith('a.warc.gz', gzipped(list.map((url) => record({ url })))), path, { dialect });
    const index = await openIndex(path);
    for await (const capture of index.scan()) {
      expect(await index.lookup(capture.url, { match: 'exact' }).toArray()).toContainEqual(capture);
    }
    await index.close();
  });
  await fc.assert(property, runs(60));
});

describe('keys of other dialects', () => {
  const url = 'http://a.com/x^/?b=%2F&a=c%20d';
  const keys = [
    'com,a)/x^/?a=c%20d&b=%2f',
    'com,a)/x%5E/?a=c%20d&b=%2f',
    'com,a)/x^/?a=c+d&b=%2F',
    'a.com/x^?a=c%20d&b=/',
    surt(url),
  ];
  const mixed = () =>
    indexOf([
      ...keys.map((key, i) => line(url, `202${i}0101000000`, {}, key)),
      line('http://other.example/', '2019', {}, keys[0]),
    ]);

  test('are merged by time before the limit, without the rows of other URLs', async () => {
    expect((await lookup(mixed(), url, { limit: 4 })).map(({ urlkey }) => urlkey)).toEqual(keys.slice(0, 4));
  });

  test('are left alone once a dialect is pinned', async () => {
    expect((await lookup(mixed(), url, { dialect: 'pywb' })).map(({ urlkey }) => urlkey)).toEqual([surt(url)]);
  });

  test('count for a host too', async () => {
    expect(
      await lookup(
        indexOf([line('http://a.com:81/', '2020', {}, 'com,a):81/'), line(url, '2020', {}, keys[3])]),
        'a.com',
        { match: 'host' },
      ),
    ).toHaveLength(2);
  });
});

test('wildcards choose the match type, unless one is given', async () => {
  const path = indexOf(['http://a.com/p*', 'http://a.com/pq', 'http://x.a.com/'].map((url) => line(url)));
  const counts = await Promise.all(
    [
      ['a.com/p*', {}],
      ['*.a.com', {}],
      ['a.com/p*', { match: 'exact' }],
    ].map(async ([url, query]) => (await lookup(path, url, query)).length),
  );
  expect(counts).toEqual([2, 3, 1]);
});

test('closest and from seek among many captures of one URL', async () => {
  const lines = Array.from({ length: 100_000 }, (_, i) =>
    line('http://a.com/', new Date(1e12 + i * 1e6).toISOString().replace(/\D/g, '').slice(0, 14)),
  );
  const bytes = Buffer.from(textOf(lines));
  let read = 0;
  const index = await openIndex({
    name: 'a',
    size: bytes.length,
    read: (offset, length) => ((read += length), bytes.subarray(offset, offset + length)),
  });
  read = 0;
  expect(await index.lookup('a.com', { closest: new Date(1e12 + 50_000.4e6), limit: 1 }).first()).toMatchObject({
    timestamp: lines[50_000].split(' ')[1],
  });
  expect(await index.lookup('a.com', { from: '2003-01-01', to: '2003-01-01' }).toArray()).toHaveLength(
    lines.filter((text) => text.includes(' 20030101')).length,
  );
  expect(read).toBeLessThan(bytes.length / 50);
  await expect(index.lookup('*.a.com', { closest: '2003' }).first()).rejects.toThrow(/needs a limit/);
});

describe('disorder is an error that names merge', () => {
  test('in a small file', async () => {
    await expect(openIndex(fileWith('a.cdxj', textOf(manyLines(20))))).rejects.toThrow(
      /a\.cdxj, offset \d+: lines are out of order.*surtkit merge/,
    );
  });

  test.each([20_000, 200, 39_900])('in two sorted files joined after %i lines', async (cut) => {
    const lines = manyLines(40_000);
    await expect(
      openIndex(fileWith('a.cdxj', textOf([...inByteOrder(lines.slice(0, cut)), ...inByteOrder(lines.slice(cut))]))),
    ).rejects.toMatchObject({ code: 'unsorted' });
  });

  test('and so is plain gzip', async () => {
    await expect(openIndex(fileWith('a.cdxj.gz', gzipSync(textOf(manyLines(1)))))).rejects.toThrow(
      /cannot be searched.*surtkit merge/,
    );
  });
});

test('one malformed line is reported and spoils nothing', async () => {
  const damage = [];
  const path = fileWith(
    'a.cdxj',
    textOf([line('http://a.com/', '2019'), 'com,a)/ 2020 {"url', line('http://a.com/', '2021')]),
  );
  expect(await lookup(path, 'a.com', {}, { onDamage: (range) => damage.push(range) })).toHaveLength(2);
  expect(damage).toMatchObject([{ length: 18 }]);
});

test('any damage to an index ends in captures or a clear error', async () => {
  const source = indexOf(manyLines(60));
  const samples = await Promise.all(
    ['cdxj', 'cdx', 'csv', 'json'].map((format) => written((stream) => mergeIndexes(source, stream, { format }))),
  );
  const edits = fc.array(
    fc.tuple(
      fc.nat(),
      fc.nat(40),
      fc.string({
        unit: fc.constantFrom('\n', '\r', ' ', '\t', '"', '{', '}', ',', '\0', '9', 'é', '!meta 0 ', ' CDX '),
      }),
    ),
    { maxLength: 5 },
  );
  const property = fc.asyncProperty(fc.constantFrom(...samples), edits, async (sample, list) => {
    const path = fileWith(
      'a',
      list.reduce(
        (text, [at, cut, insert]) => text.slice(0, at % text.length) + insert + text.slice((at % text.length) + cut),
        sample,
      ),
    );
    for (const job of [
      () => lookup(path, '*.example', { resolveRevisits: true, closest: '2010', limit: 5 }),
      () => written((stream) => mergeIndexes(path, stream, { format: 'parquet' })),
    ]) {
      await job().catch((error) => expect(error).toBeInstanceOf(SurtkitError));
    }
  });
  await fc.assert(property);
});

test.skipIf(process.platform === 'win32')('a folder of more indexes than there are descriptors', () => {
  const folder = folderWith(
    Object.fromEntries(Array.from({ length: 600 }, (_, i) => [`${i}.cdxj`, line('http://a.com/', String(2000 + i))])),
  );
  const { stdout } = spawnSync(
    'sh',
    ['-c', 'ulimit -n 64; exec "$@"', 'sh', process.execPath, CLI, 'lookup', folder, 'a.com'],
    { encoding: 'utf8' },
  );
  expect(stdout.split('\n')).toHaveLength(601);
});

test('revisits find their originals by reference or digest, outside the time range too, or are marked', async () => {
  const revisit = { mime: 'warc/revisit', status: undefined };
  const path = indexOf([
    line('http://a.com/', '20100101000000', { digest: '3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ', offset: '1' }),
    line('http://b.com/', '20110101000000', { digest: 'BBBB', offset: '2', mime: 'image/png' }),
    line('http://a.com/', '20200101000000', { ...revisit, digest: 'sha1:da39a3ee5e6b4b0d3255bfef95601890afd80709' }),
    line('http://a.com/', '20210101000000', {
      ...revisit,
      digest: undefined,
      'WARC-Refers-To-Target-URI': 'http://b.com/',
      'WARC-Refers-To-Date': '2011-01-01T00:00:00Z',
    }),
    line('http://a.com/', '20220101000000', {
      ...revisit,
      digest: 'BBBB',
      'WARC-Refers-To-Target-URI': 'http://b.com/',
    }),
    line('http://a.com/', '20230101000000', { ...revisit, digest: 'CCCC' }),
  ]);
  const found = await lookup(path, 'a.com', { from: '2020', resolveRevisits: true });
  expect(found.map(({ mime, extra }) => [mime, extra.revisit, extra['orig.offset']])).toEqual([
    ['text/html', 'resolved', '1'],
    ['image/png', 'resolved', '2'],
    ['image/png', 'resolved', '2'],
    ['warc/revisit', 'unresolved', undefined],
  ]);
});

describe.skipIf(lacksExternal)('public indexes', () => {
  const FAULTS = {
    'hello-world.warc.cdx': /out of order/,
    'test1.cdx': /out of order/,
    'test2.cdx': /out of order/,
    'post-test.cdxj': /out of order/,
    'invalid_example_1.wacz': /has no index/,
    'example.cdx.gz': /plainly gzipped/,
    'zipnum-sample.cdx.gz': /plainly gzipped/,
    'zipnum-bad.idx': /no such file|not a sound|no location/,
  };
  const paths = lacksExternal
    ? []
    : filesBelow(external('archives/public')).filter((path) => /\.(?:cdxj?|cdx\.gz|idx|wacz)$/.test(path));

  test.each(paths.map((path) => [basename(path), path]))(
    '%s answers for each URL that it holds',
    async (name, path) => {
      const answering = async () => {
        const index = await openIndex(path);
        const captures = await index.scan().toArray();
        if (/\.cdxj?$/.test(name))
          expect(captures).toHaveLength(readFileSync(path, 'utf8').match(/^\S+ \d{14} /gm).length);
        for (const capture of captures) {
          // A request's key starts with its URL's path, and one file was given keys that have nothing to do with its URLs.
          const isRequest = capture.urlkey.includes('__wb_');
          const url =
            name === 'example-arc-test.cdx'
              ? parseKey(capture.urlkey).host
              : isRequest
                ? capture.url.split('?')[0]
                : capture.url;
          expect(
            await index.lookup(url, { match: isRequest ? 'prefix' : 'exact' }).toArray(),
            capture.urlkey,
          ).toContainEqual(capture);
        }
        await index.close();
      };
      await (FAULTS[name] ? expect(answering()).rejects.toThrow(FAULTS[name]) : answering());
    },
  );
});
