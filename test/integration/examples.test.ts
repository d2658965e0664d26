import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliCompressSync } from 'node:zlib';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { formatCdxj, writeIndex } from '../../src/node.js';
import { gzipped, indexed, record, zip } from '../support/archives.js';
import { awkward, folderWith, inByteOrder, readLines, ROOT } from '../support/files.js';
import { listening, serveFolder } from '../support/http.js';
import { openPage, run } from './programs.js';

const example = (path) => join(ROOT, 'docs/examples', path);

async function openBundled(folder, source) {
  await build({ ...source, bundle: true, outfile: join(folder, 'bundle.js') });
  const page = await openPage();
  await page.goto(`${(await serveFolder(folder)).url}/index.html`);
  return page;
}

const BROTLI_PAGE = record({
  url: 'https://a.example/',
  http: 'HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=iso-8859-2\r\nContent-Encoding: br',
  body: brotliCompressSync(Buffer.from('\xa3\xf3d\xbc', 'latin1')),
});

test('a page lists a dropped archive, tells of its damage and shows a capture', async () => {
  const folder = folderWith();
  copyFileSync(example('drop/index.html'), join(folder, 'index.html'));
  const page = await openBundled(folder, { entryPoints: [example('drop/main.js')] });
  const buffer = gzipped([record({ url: 'http://b.example/' }), BROTLI_PAGE, record()]).subarray(0, -5);
  await page.locator('input').setInputFiles({ name: 'a.warc.gz', mimeType: 'application/gzip', buffer });
  await page.getByRole('button', { name: 'a.example' }).click();
  await page.getByText('Łódź').waitFor();
  expect(await page.locator('li').allTextContents()).toEqual([
    '20200102030405 https://a.example/',
    '20200102030405 http://b.example/',
  ]);
  expect(await page.getByRole('alert').textContent()).toMatch(/^a\.warc\.gz, offset \d+: gzip member is cut short/);
});

test('a service worker answers from a remote WACZ', async () => {
  const warc = gzipped([record({ url: 'https://b.example/?q=1', body: 'bee' }), BROTLI_PAGE]);
  const folder = folderWith({ 'index.html': '<title>Home</title>', 'data.warc.gz': warc });
  await writeIndex(join(folder, 'data.warc.gz'), join(folder, 'index.cdx'), { format: 'cdxj' });
  const entries = { 'archive/data.warc.gz': warc, 'indexes/index.cdx': readFileSync(join(folder, 'index.cdx')) };
  writeFileSync(join(folder, 'site.wacz'), await zip(entries));
  const page = await openBundled(folder, { entryPoints: [example('service-worker/main.js')] });
  const answers = await page.evaluate(`(async () => {
    await navigator.serviceWorker.register('bundle.js');
    await new Promise((resolve) => (navigator.serviceWorker.oncontrollerchange = resolve));
    const read = async (url) => {
      const answer = await fetch('archived/' + url);
      return [answer.status, new TextDecoder('iso-8859-2').decode(await answer.arrayBuffer())];
    };
    return Promise.all(['https://b.example/?q=1', 'https://a.example/', 'https://c.example/'].map(read));
  })()`);
  expect(answers).toEqual([
    [200, 'bee'],
    [200, 'Łódź'],
    [404, 'Not archived'],
  ]);
});

test('a crawler keeps the index that indexing its archive gives', async () => {
  const url = await listening((request, response) => response.end(`answer to ${request.method}`));
  const cwd = folderWith();
  for (const args of [[], ['q=one'], ['q=two&lang=en']]) {
    await run(process.execPath, [example('crawler.js'), `${url}/search`, ...args], { cwd });
  }
  const { captures } = await indexed(join(cwd, 'crawl.warc.gz'), { postAppend: true });
  expect(new Set(captures.map(({ urlkey }) => urlkey)).size).toBe(3);
  expect(readLines(join(cwd, 'crawl.cdxj'))).toEqual(inByteOrder(captures.map(formatCdxj)));
});

test('in Chromium, each archive of the corpus gives the lines and damage of Node, or zstd is refused by name', async () => {
  const names = readdirSync(awkward('')).filter((name) => /\.(w?arc|wacz)(\.gz|\.zst)?$/.test(name));
  const folder = folderWith({ 'index.html': '<script src="bundle.js"></script>' });
  for (const name of names) copyFileSync(awkward(name), join(folder, name));
  const contents = `import { formatCdxj, indexArchives } from 'surtkit';
    globalThis.index = async (name, kind) => {
      const answer = await fetch(name);
      const inputs = { url: () => name, stream: () => ({ source: answer.body, filename: name }) };
      const input = kind === 'file' ? new File([await answer.blob()], name) : inputs[kind]();
      const outcome = { lines: [], damage: [] };
      const onDamage = ({ file, ...range }) => outcome.damage.push(range);
      for await (const capture of indexArchives([input], { onDamage })) outcome.lines.push(formatCdxj(capture));
      return outcome;
    };`;
  const page = await openBundled(folder, { stdin: { contents, resolveDir: ROOT } });
  expect(names.length).toBeGreaterThan(25);
  for (const name of names) {
    const inNode = await indexed(awkward(name)).then(
      ({ captures, damage }) => ({
        lines: captures.map(formatCdxj),
        damage: damage.map((range) => ({ ...range, file: undefined })),
      }),
      (error) => error.reason,
    );
    for (const kind of name.endsWith('.wacz') ? ['file', 'url'] : ['file', 'url', 'stream']) {
      const inChromium = await page.evaluate(`index('${name}', '${kind}').catch((error) => error.reason)`);
      const expected = name.endsWith('.zst') ? 'a zstd archive can be read only by surtkit/node' : inNode;
      expect(inChromium, `${name} as a ${kind}`).toEqual(expected);
    }
  }
});
