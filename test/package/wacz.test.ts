import { createHash } from 'node:crypto';
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Uint8ArrayReader, Uint8ArrayWriter, ZipReader } from '@zip.js/zip.js';
import fc from 'fast-check';
import { getSurt } from 'warcio';
import { expect, test } from 'vitest';
import { writeIndex } from '../../src/node.js';
import { FREEZE_DRY, gzipped, noise, pages, record, zip } from '../support/archives.js';
import { awkward, fileWith, folderWith, linesOf, runs, surtkit } from '../support/files.js';

const sha256 = (bytes) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
const HTML = 'HTTP/1.1 200 OK\r\nContent-Type: text/html';

async function unzip(path) {
  const reader = new ZipReader(new Uint8ArrayReader(new Uint8Array(readFileSync(path))), { useWebWorkers: false });
  const files = {};
  for (const entry of await reader.getEntries()) {
    expect(entry.compressionMethod).toBe(0);
    files[entry.filename] = Buffer.from(await entry.getData(new Uint8ArrayWriter(), { checkSignature: true }));
  }
  return files;
}

async function packaged(archives, options = {}) {
  const path = join(folderWith(), 'site.wacz');
  await writeIndex(folderWith(archives), path, options);
  const files = await unzip(path);
  const [, ...list] = linesOf(String(files['pages/pages.jsonl'])).map((line) => JSON.parse(line));
  return { path, files, list };
}

test('the archives are stored unchanged, and the manifest has the size and hash of every file', async () => {
  const archives = {
    'a/x.warc.gz': gzipped(pages(3)),
    'b/x.warc.gz': gzipped(pages(2)),
    'a-X.warc': gzipped(pages(1)),
  };
  const { files } = await packaged(archives, { title: 'Café', description: 'Two\nlines' });
  const { 'datapackage.json': manifest, 'datapackage-digest.json': digest, ...listed } = files;
  const { resources, ...metadata } = JSON.parse(manifest);
  expect(metadata).toMatchObject({ profile: 'data-package', wacz_version: '1.1.1', title: 'Café' });
  expect(JSON.parse(digest)).toEqual({ path: 'datapackage.json', hash: sha256(manifest) });
  expect(resources).toMatchObject(
    Object.entries(listed).map(([path, bytes]) => ({ path, bytes: bytes.length, hash: sha256(bytes) })),
  );
  const stored = Object.keys(files).filter((path) => /^archive\/[^/]+\.warc\.gz$/.test(path));
  expect(new Set(stored.map((path) => path.toLowerCase())).size).toBe(3);
  expect(stored.map((path) => sha256(files[path])).sort()).toEqual(Object.values(archives).map(sha256).sort());
});

test('the page list has titles, and revisits of pages, but nothing else', async () => {
  const body = '<title>First &amp; last</title>';
  const revisit = { type: 'revisit', body: '', http: HTML, date: '2021-01-01T00:00:00Z' };
  const digestOf = (text) => ({ 'WARC-Payload-Digest': `sha1:${createHash('sha1').update(text).digest('hex')}` });
  const { list } = await packaged({
    'a.warc.gz': gzipped([
      record({ ...revisit, url: 'http://example.com/copy', fields: digestOf(body) }),
      record({ ...revisit, url: 'http://example.com/logo', fields: digestOf('PNG') }),
      record({ ...revisit, http: 'HTTP/1.1 304 Not Modified', date: '2022-01-01T00:00:00Z' }),
    ]),
    'b.warc': Buffer.concat([
      record({ body }),
      record({ url: 'http://example.com/logo', body: 'PNG', http: 'HTTP/1.1 200 OK\r\nContent-Type: image/png' }),
      record({ url: 'http://example.com/gone', http: HTML.replace('200', '404') }),
      record({ url: 'http://example.com/untitled' }),
      record({ url: 'http://example.com/broken', body: '\x1f', http: `${HTML}\r\nContent-Encoding: br` }),
      record({
        url: 'http://example.com/ru',
        body: gzipSync(Buffer.from('<title>\xe4\xe0</title>', 'latin1')),
        http: `${HTML}; charset=windows-1251\r\nContent-Encoding: gzip`,
      }),
    ]),
  });
  expect(list.map(({ url, ts, title }) => [url.slice(18), ts.slice(0, 4), title]).sort()).toEqual([
    ['/', '2020', 'First & last'],
    ['/', '2022', 'First & last'],
    ['/broken', '2020', undefined],
    ['/copy', '2021', 'First & last'],
    ['/ru', '2020', 'да'],
    ['/untitled', '2020', undefined],
  ]);
  expect(new Set(list.map(({ id }) => id)).size).toBe(list.length);
});

test('a title is whole wherever it lies in a page', async () => {
  const title = 'Déjà <vu> '.repeat(20).trim();
  const near = fc.oneof(fc.integer({ min: 7500, max: 8300 }), fc.nat(100_000));
  await fc.assert(
    fc.asyncProperty(fc.array(near, { minLength: 20, maxLength: 20 }), fc.boolean(), async (sizes, isGzipped) => {
      const records = sizes.map((size, i) => {
        const body = `<!--<body>${noise(size).toString('hex').slice(size)}--><title>${title}</title>${'<p>'.repeat(9000)}`;
        const url = `http://example.com/${i}`;
        return i % 4
          ? record({ url, body })
          : record({ url, body: gzipSync(body), http: `${HTML}\r\nContent-Encoding: gzip` });
      });
      const { list } = await packaged({ 'a.warc': isGzipped ? gzipped(records) : Buffer.concat(records) });
      expect(list.map((page) => page.title)).toEqual(sizes.map(() => title));
    }),
    { seed: 1, ...runs(6) },
  );
});

test("a large index is a ZipNum with warcio.js's keys, which the commands read", async () => {
  const url = 'http://www.example.com/Dir/?b=1&a=2';
  const archive = Buffer.concat([...pages(6000), record({ url, body: 'wanted' })]);
  const path = join(folderWith(), 'site.wacz');
  expect(surtkit(['index', fileWith('a.warc', archive), '-o', path]).status).toBe(0);
  const files = await unzip(path);
  const lines = linesOf(String(gunzipSync(files['indexes/index.cdx.gz'])));
  expect(lines.length).toBe(6001);
  expect(lines.some((line) => line.startsWith(`${getSurt(url)} `))).toBe(true);
  expect(linesOf(String(files['pages/pages.jsonl'])).length).toBe(6002);
  expect(surtkit(['get', path, url])).toMatchObject({ status: 0, stdout: 'wanted' });
});

test('the answer to a POST is keyed by its body, and is no page', async () => {
  const request = 'POST / HTTP/1.1\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: 3';
  const { files, list } = await packaged({
    'a.warc': Buffer.concat([
      record({ fields: { 'WARC-Record-ID': '<urn:a>' } }),
      record({ type: 'request', http: request, body: 'q=1', fields: { 'WARC-Concurrent-To': '<urn:a>' } }),
    ]),
  });
  expect(String(files['indexes/index.cdx'])).toMatch(/^com,example\)\/\?__wb_method=post&q=1 .*"method": "POST"/);
  expect(list).toEqual([]);
});

test('a damaged archive is packaged with status 3, and not at all with --strict', async () => {
  const folder = folderWith();
  const archive = awkward('corrupt-member.warc.gz');
  expect(surtkit(['index', archive, '-o', join(folder, 'a.wacz')]).status).toBe(3);
  expect(surtkit(['index', archive, '--strict', '-o', join(folder, 'b.wacz')]).status).not.toBe(0);
  expect(readdirSync(folder)).toEqual(['a.wacz']);
  expect((await unzip(join(folder, 'a.wacz')))['archive/corrupt-member.warc.gz']).toEqual(readFileSync(archive));
});

test('a file is not overwritten, even if it appears during the work', async () => {
  const folder = folderWith();
  const path = join(folder, 'site.wacz');
  const onProgress = () => writeFileSync(path, 'theirs');
  await expect(writeIndex(awkward('clean.warc.gz'), path, { onProgress })).rejects.toThrow('meanwhile');
  await expect(writeIndex(awkward('clean.warc.gz'), path)).rejects.toThrow('will not be overwritten');
  expect(readFileSync(path, 'utf8')).toBe('theirs');
  expect(readdirSync(folder)).toEqual(['site.wacz']);
});

test('an archive that grows during the work leaves no package', async () => {
  const folder = folderWith();
  const archive = fileWith('a.warc', record());
  const onProgress = () => appendFileSync(archive, record());
  await expect(writeIndex(archive, join(folder, 'a.wacz'), { onProgress })).rejects.toThrow('changed');
  expect(readdirSync(folder)).toEqual([]);
});

test('what a WACZ cannot hold, and options that do not apply, are refused', async () => {
  const folder = folderWith();
  const clean = awkward('clean.warc.gz');
  for (const [args, message] of [
    [[awkward('legacy.arc.gz')], 'legacy.arc.gz: is an ARC'],
    [[awkward('dictionary.warc.zst')], 'dictionary.warc.zst: is compressed with zstd'],
    [[fileWith('page.html', FREEZE_DRY)], 'page.html: is a saved page'],
    [[fileWith('old.wacz', await zip({ 'archive/a.warc': record() }))], 'old.wacz: is a WACZ'],
    [['-'], 'only local files'],
    [[clean, '--dialect', 'pywb'], 'see --dialect'],
    [[clean, '--no-sort'], 'does not apply'],
    [[clean, '--format', 'csv'], 'see --format'],
  ]) {
    expect(surtkit(['index', ...args, '-o', join(folder, 'a.wacz')]).stderr).toContain(message);
  }
  expect(surtkit(['index', clean, '--title', 'T', '-o', join(folder, 'a.cdxj')]).stderr).toContain('.wacz');
  expect(readdirSync(folder)).toEqual([]);
});
