import { spawn } from 'node:child_process';
import { existsSync, openAsBlob, readdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { BlobReader, TextWriter, ZipReader } from '@zip.js/zip.js';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { writeIndex } from '../../src/node.js';
import { gzipped, indexed, record } from '../support/archives.js';
import { external, fileWith, folderWith, lacksExternal, ROOT } from '../support/files.js';
import { get, serving } from '../support/server.js';
import { openPage, run } from './programs.js';
import { expectLooksLike, expectTitle, liveSite, replaying, replayingBehindProxy, watchedPage } from './replaying.js';

const IANA = external('archives/public/webrecorder+pywb/iana.warc.gz');
const PACKAGES = lacksExternal
  ? []
  : readdirSync(external('archives'), { recursive: true }).filter((path) => /(?<!invalid_example_1)\.wacz$/.test(path));

/** Starts the command, and resolves to the URL that it serves at. */
async function servingCommand(folder, flags, nodeFlags = []) {
  const command = [join(ROOT, 'dist/cli.cjs'), 'serve', 'index.cdxj', '--port', '0', ...flags];
  const child = spawn(process.execPath, [...nodeFlags, ...command], { cwd: folder });
  onTestFinished(() => void child.kill());
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (output += data));
  await expect.poll(() => output, { timeout: 20_000 }).toMatch(/serving at \S+/);
  return /serving at (\S+)/.exec(output)[1];
}

async function expectNoneIsHeld(get, urls) {
  for (const url of urls) expect((await get(`/cdx?url=${encodeURIComponent(url)}`)).body).not.toContain('"url"');
}

test.each([
  ['', replaying],
  [' behind a proxy', replayingBehindProxy],
])('a crawl by wget%s looks and links as its site did, and nothing leaves the archive', async (_, serve) => {
  const { origin, site } = await liveSite();
  const cwd = folderWith();
  const urls = Object.keys(site).map((path) => origin + path);
  await run('wget', ['--no-proxy', '--warc-file=crawl', '-O', 'bodies', ...urls], { cwd });
  const { base } = await serve(join(cwd, 'crawl.warc.gz'));
  const { page, seen, archived } = await watchedPage(base);

  await page.goto(`${base}/web/${new Date().getUTCFullYear()}/${origin}/`, { waitUntil: 'networkidle' });
  await expectLooksLike(page, origin);
  expect(seen.refused).toEqual([]);

  await archived.getByText('find').click();
  await expectTitle(page, 'Found');
  await page.goBack();
  await archived.getByText('moved').click();
  await expectTitle(page, 'Folder');
  await page.goto(page.url().replace(/dir\/$/, 'dir'));
  expect(page.url()).toMatch(/dir\/$/);
  await page.goto(page.url().replace(/dir\/$/, ''));
  await archived.getByText('gone').click();
  await expectTitle(page, 'Not found');
  await page.getByRole('link', { name: `${origin}/`, exact: true }).click();
  await archived.getByText('other').press('Enter');
  await expectTitle(page, 'Other');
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
  await expectNoneIsHeld(get, seen.missing);
  expect([seen.outside, seen.refused]).toEqual([[], []]);
});

test.each(PACKAGES)('each page of %s loads all that the package has of it', async (name) => {
  const { base, get } = await serving(external('archives', name));
  const { page, seen, archived } = await watchedPage(base);
  const entries = await new ZipReader(new BlobReader(await openAsBlob(external('archives', name)))).getEntries();
  const list = await entries.find(({ filename }) => filename === 'pages/pages.jsonl').getData(new TextWriter());
  const listed = list.trim().split('\n').slice(1).map(JSON.parse);
  expect(listed).not.toEqual([]);
  for (const { url, ts, text = 'Example Domain' } of listed) {
    await page.goto(`${base}/web/${ts.replace(/\D/g, '').slice(0, 14)}/${url}`, { waitUntil: 'networkidle' });
    expect(await archived.locator('html').textContent()).toContain(text.split('\n')[0]);
  }
  // These packages hold only what their pages loaded. Of that, a frame needs no script and no icon.
  const { captures } = await indexed(external('archives', name));
  const needed = captures.filter(({ url, mime }) => /^http(?!.*favicon)/.test(url) && !mime.includes('javascript'));
  expect(needed.map(({ url }) => url).filter((url) => !seen.loaded.has(url))).toEqual([]);
  await expectNoneIsHeld(get, seen.missing);
  expect([seen.outside, seen.refused]).toEqual([[], []]);
});

describe('by keyboard alone', () => {
  const capture = (path, day, body) => record({ url: `http://a.com/${path}`, date: `2020-01-${day}T00:00:00Z`, body });
  const links = '<a href=/gone>gone</a> <a href=/closed>closed</a> <a href=/broken>broken</a>';

  async function openHome() {
    const folder = folderWith({
      'a.warc.gz': gzipped([
        capture('', '01', '<title>First</title>'),
        capture('', '02', `<title>Second</title>${links}`),
        capture('closed', '02', 'closed'),
      ]),
      'b.warc.gz': gzipped([capture('broken', '02', 'broken')]),
    });
    await writeIndex(folder, join(folder, 'index.cdxj'));
    truncateSync(join(folder, 'b.warc.gz'), 30);
    const rules = fileWith('a.aclj', 'com,a)/closed - {"access": "block"}\n');
    const { base } = await serving(join(folder, 'index.cdxj'), { rules });
    const page = await openPage({ viewport: { width: 360, height: 640 } });
    await page.goto(`${base}/web/20200102000000/http://a.com/`);
    return page;
  }

  /** Presses Tab until a link with this text has the focus, and then Enter. */
  async function follow(page, text) {
    const hasFocus = (frame) => frame.locator('a:focus').getByText(text, { exact: true }).isVisible();
    for (let presses = 0; presses < 20; presses++) {
      await page.keyboard.press('Tab');
      if ((await Promise.all(page.frames().map(hasFocus))).includes(true)) return page.keyboard.press('Enter');
    }
    expect.fail(`Tab does not reach ${text}`);
  }

  test('the banner leads to the other captures', async () => {
    const page = await openHome();
    await follow(page, 'Previous');
    await expectTitle(page, 'First');
    await follow(page, 'Next');
    await expectTitle(page, 'Second');
    await follow(page, 'All captures');
    await page.waitForURL(/\?url=/);
  });

  test('a link that fails leads to a page of its own, and that leads on', async () => {
    const page = await openHome();
    for (const [link, title] of Object.entries({ gone: 'Not found', closed: 'Blocked', broken: 'Error' })) {
      await follow(page, link);
      await expectTitle(page, title);
      expect([page.url().split('/').at(-1), page.frames().length]).toEqual([link, 1]);
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
      await follow(page, 'http://a.com/');
      await expectTitle(page, 'Second');
    }
  });
});

test('all workers take the key that one of them wrote into a page', async () => {
  vi.stubEnv('XDG_CACHE_HOME', folderWith());
  onTestFinished(() => void vi.unstubAllEnvs());
  const folder = folderWith({ 'a.warc.gz': gzipped([record({ body: '<style>a{b:url(f)}</style>' })]) });
  await writeIndex(folder, join(folder, 'index.cdxj'));
  const base = await servingCommand(folder, ['--workers', '2']);
  // Each request has a connection of its own, and the workers take those in turns.
  const pages = Array.from({ length: 8 }, () => get(base, '/web/20200102030405/http://example.com/'));
  const bodies = new Set((await Promise.all(pages)).map(({ body }) => body));
  expect([...bodies]).toEqual([expect.stringMatching(/cs_\w+\//)]);
});

test('a page of 100 MB is rewritten in a heap of 48 MB', async () => {
  const part = `<p><a href="/a">link</a> ${'text '.repeat(200)}</p>`;
  const count = 100_000;
  const folder = folderWith({ 'a.warc.gz': gzipped([record({ body: part.repeat(count) })]) });
  await writeIndex(folder, join(folder, 'index.cdxj'));
  const base = await servingCommand(folder, ['--workers', '1'], ['--max-old-space-size=48']);
  const start = '/web/20200102030405/http://example.com';
  const response = await fetch(new URL(`${start}/`, base));
  let size = 0;
  for await (const piece of response.body) size += piece.length;
  expect(size).toBe(count * (part.length + start.length));
});
