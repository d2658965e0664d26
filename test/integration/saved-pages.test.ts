import { join } from 'node:path';
import { expect, test } from 'vitest';
import { indexed } from '../support/archives.js';
import { folderWith } from '../support/files.js';
import { expectLooksLike, expectTitle, liveSite, replaying, watchedPage } from './replaying.js';
import { openPage } from './programs.js';

test('MHTML that Chromium saves is found, and looks as its page did', async () => {
  const { origin, site } = await liveSite();
  site['/'] = `<!doctype html><meta charset=utf-8><title>Café 日本</title><link rel=stylesheet href=s.css>
    <style>@import "imported.css"; p { color: red }</style><h1>Home</h1><h2>imported</h2>
    <img src=i/plain.svg data-src=i/lazy.svg><p style="background: url(i/inline.svg)">inline</p>
    <iframe src=framed></iframe><iframe srcdoc="<img src=i/svg.svg>"></iframe><a href=other>other</a>
    <div><template shadowrootmode=open><b>in a shadow tree</b></template></div>`;
  // Chromium saves no fonts.
  site['/s.css'] = 'h1 { background: url(i/sheet.svg) }';
  const saver = await openPage();
  await saver.goto(origin, { waitUntil: 'networkidle' });
  const { data } = await (await saver.context().newCDPSession(saver)).send('Page.captureSnapshot');
  const folder = folderWith({ 'home.mhtml': data });

  const { captures, damage } = await indexed(folder);
  expect([captures, damage]).toMatchObject([[{ url: `${origin}/`, extra: { title: 'Café 日本' } }], []]);
  const [{ timestamp }] = captures;
  const savedAt = Date.parse(timestamp.replace(/(....)(..)(..)(..)(..)/, '$1-$2-$3T$4:$5:') + 'Z');
  expect(savedAt).toBe(Date.parse(/^Date: (.*)/m.exec(data)[1]));

  const { base } = await replaying(join(folder, 'home.mhtml'));
  const { page, seen, archived } = await watchedPage(base);
  await page.goto(`${base}/web/${timestamp}/${origin}/`, { waitUntil: 'networkidle' });
  expect(await page.locator('header').textContent()).toContain('Café 日本');
  expect([[...seen.missing], seen.outside, seen.refused]).toEqual([[], [], []]);
  await expectLooksLike(page, origin);
  await archived.getByText('other').click();
  await expectTitle(page, 'Not found');
});
