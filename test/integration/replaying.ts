import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { expect } from 'vitest';
import { writeIndex } from '../../src/node.js';
import { folderWith } from '../support/files.js';
import { listening } from '../support/http.js';
import { serving } from '../support/server.js';
import { openPage, run } from './programs.js';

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

export async function replaying(archive, options = {}) {
  const index = join(folderWith(), 'index.cdxj');
  await writeIndex(archive, index);
  return serving(index, { archives: join(archive, '..'), ...options });
}

/** A page that notes each answer, by its original URL, and refuses every request that is not for the archive. */
export async function watchedPage(base) {
  const page = await openPage({ viewport: { width: 800, height: 700 } });
  const seen = { loaded: new Set(), missing: new Set(), outside: [], refused: [] };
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
  page.on('console', (message) => {
    if (/CORS|Content Security Policy/.test(message.text())) seen.refused.push(message.text());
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

/** Serves a site that uses every kind of reference. */
export async function liveSite() {
  const origin = await listening((request, response) => {
    response.statusCode = request.url in site ? 200 : 404;
    response.setHeader('content-type', TYPES[request.url.split('.')[1]] ?? 'text/html').end(site[request.url]);
  });
  const site = await siteAt(origin);
  return { origin, site };
}

/** The archive as a proxy shows it under `/in/archive`, which it takes off each request. Like nginx, it merges slashes. */
export async function replayingBehindProxy(archive) {
  const prefix = '/in/archive';
  const proxy = await listening((incoming, response) => {
    if (!incoming.url.startsWith(`${prefix}/`)) return response.writeHead(404).end();
    const options = { path: incoming.url.slice(prefix.length).replace('//', '/'), headers: incoming.headers };
    request(upstream.base, options, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    ).end();
  });
  const upstream = await replaying(archive, { baseUrl: proxy + prefix });
  return { base: proxy + prefix };
}

/** Compares what is below the banner with the live page, whose scripts are off. */
export async function expectLooksLike(page, url) {
  const { width, height } = await page.locator('#archived-page').boundingBox();
  const viewport = { width, height: Math.round(height) };
  const original = await page.context().browser().newPage({ javaScriptEnabled: false, viewport });
  await original.goto(url, { waitUntil: 'networkidle' });
  const replayed = await page.screenshot({ clip: { x: 0, y: 700 - viewport.height, ...viewport }, caret: 'initial' });
  expect(await differingPixels(page, [replayed, await original.screenshot({ caret: 'initial' })])).toBe(0);
  await original.close();
}

export async function expectTitle(page, title) {
  await expect.poll(() => page.title().catch(String), { timeout: 20_000 }).toBe(`${title} · Web archive`);
  await page.waitForLoadState();
}
