import { createHash } from 'node:crypto';
import { existsSync, readFileSync, renameSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { WARCRecord } from 'warcio';
import { WARCSerializer } from 'warcio/node';
import { captureOfRecord, dialects, indexArchives, openIndex, updateIndexes, writeIndex } from '../../src/node.js';
import { gzipped, indexed, noise, pages, record } from '../support/archives.js';
import { awkward, fileWith, folderWith, readLines, runs, toArray, written } from '../support/files.js';

function exchange(i, isRequestFirst) {
  const url = `http://a.com/${i % 3}`;
  const link = (isFirst) => (isFirst ? { 'WARC-Record-ID': `<urn:${i}>` } : { 'WARC-Concurrent-To': `<urn:${i}>` });
  const http = 'POST / HTTP/1.1\r\nContent-Type: application/x-www-form-urlencoded\r\nReferer: http://r.com/';
  const request = record({ type: 'request', url, http, body: `n=${i}`, fields: link(isRequestFirst) });
  const response = record({ url, body: noise(i * 50, i), fields: link(!isRequestFirst) });
  return isRequestFirst ? [request, response] : [response, request];
}

test('requests pair with responses in either order, however the file is cut', async () => {
  const property = fc.asyncProperty(
    fc.array(fc.boolean(), { minLength: 1, maxLength: 12 }),
    fc.integer({ min: 50, max: 3000 }),
    fc.boolean(),
    async (orders, rangeSize, isPlain) => {
      const records = orders.flatMap((isRequestFirst, i) => exchange(i, isRequestFirst));
      const { captures } = await indexed(fileWith('a', isPlain ? Buffer.concat(records) : gzipped(records)), {
        postAppend: true,
        rangeSize,
      });
      expect(captures.map(({ urlkey }) => urlkey)).toEqual(
        orders.map((_, i) => `com,a)/${i % 3}?__wb_method=post&n=${i}`),
      );
    },
  );
  await fc.assert(property);
});

test('a lookup with a body finds what postAppend keyed', async () => {
  const path = join(folderWith(), 'index.cdxj');
  await writeIndex(fileWith('a', gzipped([...exchange(0, true), ...exchange(3, false)])), path, { postAppend: true });
  const index = await openIndex(path);
  expect(await index.lookup('a.com/0', { body: 'n=3' }).toArray()).toMatchObject([
    { extra: { method: 'POST', requestBody: 'n=3' } },
  ]);
  await index.close();
});

test('any thread count, range size, stream chunk and memory budget gives the same bytes', async () => {
  const inner = gzipped(pages(40, 'inner.example'));
  const records = pages(6000).map((page, i) =>
    i % 100 === 7 ? record({ url: `http://a.com/${i}`, body: inner }) : page,
  );
  const bytes = gzipped(records, 0).fill(0, 1_000_000, 1_004_096);
  const path = fileWith('a.warc.gz', bytes);
  const run = async (input, options) => {
    const damage = [];
    return [
      await written((stream) =>
        writeIndex(input, stream, { ...options, onDamage: ({ offset, length }) => damage.push([offset, length]) }),
      ),
      damage,
    ];
  };
  const expected = await run(path, { threads: 1, rangeSize: 1e9 });
  expect(expected[1]).toHaveLength(1);
  const options = fc.record({
    threads: fc.integer({ min: 1, max: 4 }),
    rangeSize: fc.integer({ min: 5000, max: 500_000 }),
    memory: fc.integer({ min: 100_000, max: 1e7 }),
  });
  await fc.assert(
    fc.asyncProperty(options, async (chosen) => void expect(await run(path, chosen)).toEqual(expected)),
    runs(8),
  );
  const chunks = (size) =>
    Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) => bytes.subarray(i * size, (i + 1) * size));
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 100, max: 3e6 }),
      async (size) =>
        void expect(await run({ source: Readable.from(chunks(size)), filename: 'a.warc.gz' }, {})).toEqual(expected),
    ),
    runs(4),
  );
});

test('extra fields come from the WARC head, the response and the request', async () => {
  const [request, response] = exchange(1, true).map((bytes) => gzipSync(bytes));
  const fields = ['WARC-Type', 'http:content-type', 'req.http:referer', 'method', 'recordDigest', 'absent'];
  const { captures } = await indexed(fileWith('a', Buffer.concat([request, response])), { fields });
  const recordDigest = `sha256:${createHash('sha256').update(response).digest('hex')}`;
  expect(captures[0].extra).toEqual({
    'WARC-Type': 'response',
    'http:content-type': 'text/html',
    referrer: 'http://r.com/',
    method: 'POST',
    recordDigest,
  });
});

test('only clashing base names become paths, and an input given twice counts once', async () => {
  const folder = folderWith({ 'x/a.warc': record(), 'y/z/a.warc': record(), 'y/b.warc': record() });
  const names = async (options) =>
    (await indexed([folder, join(folder, 'y/b.warc')], options)).captures.map(({ filename }) => filename);
  expect(await names({})).toEqual(['x/a.warc', 'b.warc', 'y/z/a.warc']);
  expect(await names({ dirRoot: folder })).toEqual(['x/a.warc', 'y/b.warc', 'y/z/a.warc']);
});

test('a dialect with a step of your own works on any number of threads', async () => {
  const dialect = { ...dialects.pywb, steps: [(url) => ({ ...url, path: '/same' })] };
  const { captures } = await indexed(fileWith('a', gzipped(pages(50))), { dialect, threads: 3, rangeSize: 500 });
  expect(new Set(captures.map(({ urlkey }) => urlkey))).toEqual(new Set(['com,example)/same']));
});

test('an abort stops the work and leaves no output', async () => {
  const controller = new AbortController();
  const [input, output] = [fileWith('a', gzipped(pages(500))), join(folderWith(), 'index.cdxj')];
  await expect(
    writeIndex(input, output, { rangeSize: 1000, signal: controller.signal, onProgress: () => controller.abort() }),
  ).rejects.toMatchObject({ name: 'AbortError' });
  expect(existsSync(output)).toBe(false);
  await expect(toArray(indexArchives(input, { signal: controller.signal }))).rejects.toMatchObject({
    name: 'AbortError',
  });
});

describe('one index for each archive', () => {
  test('reads only what changed, and reports old damage again', async () => {
    const archives = folderWith({ 'a.warc': record(), 'bad.warc.gz': readFileSync(awkward('corrupt-member.warc.gz')) });
    const indexes = join(folderWith(), 'indexes');
    const update = (options) => updateIndexes(archives, indexes, options);
    expect(await update()).toMatchObject({ archives: 2, skipped: 0, damagedRanges: 1 });
    expect(await update()).toMatchObject({ archives: 0, skipped: 2, damagedRanges: 1 });
    utimesSync(join(archives, 'a.warc'), 1, 1);
    expect(await update()).toMatchObject({ archives: 1, skipped: 1 });
    expect(await update({ dialect: 'warcio' })).toMatchObject({ archives: 2, skipped: 0 });
  });

  test('never gives two archives one index or one name, even in separate runs', async () => {
    const archives = folderWith({
      'x/a.warc': record({ url: 'http://x.com/' }),
      'y/a.warc': record({ url: 'http://y.com/' }),
    });
    const indexes = folderWith();
    for (const name of ['x', 'y', 'x', 'y']) await updateIndexes(join(archives, name), indexes);
    expect(readLines(join(indexes, 'a.warc.cdxj'))).toEqual([expect.stringMatching(/x\.com.*"a\.warc"/)]);
    expect(readLines(join(indexes, 'y/a.warc.cdxj'))).toEqual([expect.stringMatching(/y\.com.*"y\/a\.warc"/)]);
  });

  test('keeps the index of an absent archive, and the name of one whose namesake appears', async () => {
    const [archives, indexes] = [
      folderWith({ 'x/a.warc': record(), 'y/a.warc': record({ body: 'other' }) }),
      folderWith(),
    ];
    await updateIndexes(join(archives, 'x'), indexes);
    expect(await updateIndexes(archives, indexes)).toMatchObject({ archives: 1, skipped: 1 });
    renameSync(join(archives, 'x'), join(archives, 'away'));
    const { indexes: written } = await updateIndexes(folderWith({ 'a.warc': record({ body: 'a third' }) }), indexes);
    expect(written).not.toContain(join(indexes, 'a.warc.cdxj'));
  });

  test('goes on after an archive that is refused, and keeps its old index', async () => {
    const [archives, indexes] = [folderWith({ 'a.warc': record(), 'b.warc': record() }), folderWith()];
    await updateIndexes(join(archives, 'a.warc'), indexes);
    writeFileSync(join(archives, 'a.warc'), 'no archive');
    expect(await updateIndexes(archives, indexes)).toMatchObject({ captures: 1, failures: [{ code: 'unsupported' }] });
    expect(statSync(join(indexes, 'a.warc.cdxj')).size).toBeGreaterThan(0);
  });
});

test('a record that warcio writes has the capture that indexing its file gives', async () => {
  async function* body() {
    yield Buffer.from('hello');
  }
  const written = WARCRecord.create(
    {
      url: 'https://www.example.com/é/',
      type: 'response',
      statusline: 'HTTP/1.1 404 Gone',
      httpHeaders: { 'Content-Type': 'text/plain; a=b' },
    },
    body(),
  );
  const bytes = await WARCSerializer.serialize(written, { gzip: true });
  const { captures } = await indexed(fileWith('a.warc.gz', bytes));
  expect(captures).toMatchObject([{ status: 404, mime: 'text/plain' }]);
  expect([captureOfRecord(written, { offset: 0, length: bytes.length, filename: 'a.warc.gz' })]).toEqual(captures);
});
