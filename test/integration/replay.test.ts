import { spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { writeIndex } from '../../src/node.js';
import { gzipped, record } from '../support/archives.js';
import { external, folderWith, ROOT } from '../support/files.js';
import { listening } from '../support/http.js';
import { serving } from '../support/server.js';
import { openPage, run } from './programs.js';

const IANA = external('archives/public/webrecorder+pywb/iana.warc.gz');
const TYPES = { css: 'text/css', svg: 'image/svg+xml', ttf: 'font/ttf' };
const IMAGES = 'plain srcset source inline sheet imported svg noscript lazy background framed'.split(' ');

async function siteAt(origin) {
  const { stdout: font } = await run('fc-match', ['--format=%{file}', 'monospace']);
  const square = (i) => `<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20"><circle r="${9 + i}"/></svg>`;
  return {
    ...Object.fromEntries(IMAGES.map((name, i) => [`/i/${name}.svg`, square(i)])),
    '/': `<!doctype html><title>Home</title><base href="/i/"><link rel=stylesheet href="${origin}/s.css">
      <style>@import "/imported.css"; html { background: #fff }</style><h1>Home</h1>
      <img src=plain.svg><img srcset="/i/srcset.svg 1x"><picture><source srcset="source.svg"><img></picture>
      <p style="background: url('/i/inline.svg')">inline</p><h2>imported</h2>
      <svg width=20 height=20><image href="${origin}/i/svg.svg"/></svg><noscript><img src=noscript.svg></noscript>
      <table background=background.svg><tr><td>cell</table><iframe src=/framed></iframe>
      <a href="${origin}/other#end" target=_blank>other</a> <a href=/moved>moved</a> <a href=/dir>folder</a>
      <a href=/gone>gone</a> <form action=/find><input name=q value=a><button>find</button></form>
      <script>document.body.append('a script ran')</script>`,
    '/s.css': '@font-face { font-family: f; src: url(f.ttf) } h1 { font-family: f; background: url(/i/sheet.svg) }',
    '/imported.css': 'h2 { background: url(i/imported.svg) }',
    '/f.ttf': readFileSync(font),
    '/framed': '<img src=/i/framed.svg>',
    '/other': `<title>Other</title><img data-src=/i/lazy.svg><a href="/">home</a><p id=end>end</p>
      <math><style><p><a href="${origin}/escape">escape</a></style></math>`,
    '/moved': `<meta http-equiv=refresh content="0; url=${origin}/dir/">`,
    '/dir/': '<title>Folder</title>',
    '/find?q=a': '<title>Found</title>',
  };
}

async function replaying(archive) {
  const index = join(folderWith(), 'index.cdxj');
  await writeIndex(archive, index);
  return serving(index, { archives: join(archive, '..') });
}

/** A page that notes each answer, by its original URL, and refuses every request that is not for the archive. */
async function watchedPage(base) {
  const page = await openPage({ viewport: { width: 800, height: 700 } });
  const seen = { loaded: new Set(), missing: new Set(), outside: [] };
  const isOutside = (url) => !url.href.startsWith(`${base}/`);
  await page.route(isOutside, (route) => {
    seen.outside.push(route.request().url());
    return route.abort();
  });
  page.on('response', (response) => {
    const url = response.url().replace(/^.*?\/web\/[^/]+\//, '');
    if (response.status() === 200) seen.loaded.add(url);
    if (response.status() >= 400) seen.missing.add(url);
  });
  return { page, seen, archived: page.frameLocator('#archived-page') };
}

/** Edges are smoothed a little differently in a frame, so only a clear difference counts. */
function differingPixels(page, screenshots) {
  const compare = async (files) => {
    const bitmaps = await Promise.all(
      files.map((bytes) => globalThis.createImageBitmap(new Blob([new Uint8Array(bytes)]))),
    );
    const [a, b] = bitmaps.map((bitmap) => {
      const canvas = new globalThis.OffscreenCanvas(bitmap.width, bitmap.height).getContext('2d');
      canvas.drawImage(bitmap, 0, 0);
      return canvas.getImageData(0, 0, bitmap.width, bitmap.height).data;
    });
    return a.filter((value, i) => Math.abs(value - b[i]) > 32).length;
  };
  return page.evaluate(
    compare,
    screenshots.map((file) => [...file]),
  );
}

test('a crawl by wget looks and links as its site did, and nothing leaves the archive', async () => {
  const origin = await listening((request, response) => {
    response.statusCode = request.url in site ? 200 : 404;
    response.setHeader('content-type', TYPES[request.url.split('.')[1]] ?? 'text/html').end(site[request.url]);
  });
  const site = await siteAt(origin);
  const cwd = folderWith();
  const urls = Object.keys(site).map((path) => origin + path);
  await run('wget', ['--no-proxy', '--warc-file=crawl', '-O', 'bodies', ...urls], { cwd });
  const { base } = await replaying(join(cwd, 'crawl.warc.gz'));
  const { page, seen, archived } = await watchedPage(base);

  await page.goto(`${base}/web/${new Date().getUTCFullYear()}/${origin}/`, { waitUntil: 'networkidle' });
  const { width, height } = await page.locator('#archived-page').boundingBox();
  const viewport = { width, height: Math.round(height) };
  const original = await page.context().browser().newPage({ javaScriptEnabled: false, viewport });
  await original.goto(origin, { waitUntil: 'networkidle' });
  const replayed = await page.screenshot({ clip: { x: 0, y: 700 - viewport.height, ...viewport }, caret: 'initial' });
  expect(await differingPixels(page, [replayed, await original.screenshot({ caret: 'initial' })])).toBe(0);
  await original.close();

  const arrivesAt = async (title) => {
    await expect.poll(() => page.title().catch(String), { timeout: 10_000 }).toBe(`${title} · Web archive`);
    await page.waitForLoadState();
  };
  await archived.getByText('find').click();
  await arrivesAt('Found');
  await page.goBack();
  await archived.getByText('moved').click();
  await arrivesAt('Folder');
  await page.goto(page.url().replace(/dir\/$/, 'dir'));
  expect(page.url()).toMatch(/dir\/$/);
  await page.goto(page.url().replace(/dir\/$/, ''));
  await archived.getByText('gone').click();
  await arrivesAt('Not found');
  await page.getByRole('link', { name: `${origin}/`, exact: true }).click();
  await archived.getByText('other').press('Enter');
  await arrivesAt('Other');
  await archived.locator('#end:target').waitFor();
  await page.waitForLoadState('networkidle');

  // The tokenizer takes this link for CSS, so the policy alone has to stop it.
  const refusal = page.waitForEvent('console', (message) => message.text().includes('frame-src'));
  await archived.getByText('escape').click();
  await refusal;
  expect(urls.filter((url) => !seen.loaded.has(url))).toEqual([]);
  expect([[...seen.missing], seen.outside]).toEqual([[`${origin}/gone`], []]);
});

test.skipIf(!existsSync(IANA))('the home page of iana.org loads all that the archive has of it', async () => {
  const { base, get } = await replaying(IANA);
  const { page, seen, archived } = await watchedPage(base);
  await page.goto(`${base}/web/2014/http://www.iana.org/`, { waitUntil: 'networkidle' });
  const types = new Set([...seen.loaded].map((url) => url.split('.').at(-1)));
  expect([...types]).toEqual(expect.arrayContaining(['css', 'svg', 'ttf']));
  const links = await archived.locator('a[href]').evaluateAll((all) => all.map(({ href }) => href));
  expect(links.filter((link) => !link.startsWith(`${base}/web/`))).toEqual([]);
  await archived.getByRole('link', { name: 'Number Resources' }).first().click();
  await page.waitForURL(/\/web\/2014\d+\/http:\/\/www.iana.org\/numbers$/, { waitUntil: 'networkidle' });
  for (const url of seen.missing)
    expect((await get(`/cdx?url=${encodeURIComponent(url)}`)).body).not.toContain('"url"');
  expect(seen.outside).toEqual([]);
});

test('a page of 100 MB is rewritten in a heap of 48 MB', async () => {
  const part = `<p><a href="/a">link</a> ${'text '.repeat(200)}</p>`;
  const count = 100_000;
  const folder = folderWith({ 'a.warc.gz': gzipped([record({ body: part.repeat(count) })]) });
  await writeIndex(folder, join(folder, 'index.cdxj'));
  const command = [join(ROOT, 'dist/cli.cjs'), 'serve', 'index.cdxj', '--port', '0', '--workers', '1'];
  const child = spawn(process.execPath, ['--max-old-space-size=48', ...command], { cwd: folder });
  onTestFinished(() => void child.kill());
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (output += data));
  await expect.poll(() => output, { timeout: 20_000 }).toMatch(/serving at \S+/);
  const start = '/web/20200102030405/http://example.com';
  const response = await fetch(new URL(`${start}/`, /serving at (\S+)/.exec(output)[1]));
  let size = 0;
  for await (const piece of response.body) size += piece.length;
  expect(size).toBe(count * (part.length + start.length));
});
