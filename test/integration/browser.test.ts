import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { mergeIndexes, writeIndex } from '../../src/node.js';
import { FREEZE_DRY, gzipped, record, zip } from '../support/archives.js';
import { folderWith, ROOT } from '../support/files.js';
import { listening, serveFolder } from '../support/http.js';
import { indexOf, line, manyLines } from '../support/indexes.js';
import { serving } from '../support/server.js';
import { openPage } from './programs.js';

async function pageWith(name, folder) {
  const stdin = { contents: `import { ${name} } from 'surtkit'; globalThis.${name} = ${name};`, resolveDir: ROOT };
  await build({ stdin, bundle: true, minify: true, format: 'esm', outfile: join(folder, 'bundle.js') });
  writeFileSync(join(folder, 'index.html'), '<script type="module" src="bundle.js"></script>');
  const page = await openPage();
  await page.goto(`${(await serveFolder(folder)).url}/index.html`);
  return page;
}

test('a bundle of surt alone runs, and holds neither tldts nor Node code', async () => {
  const folder = folderWith();
  const page = await pageWith('surt', folder);
  expect(
    await page.evaluate(
      `[surt('https://www.Bücher.example/a/?b=2&a=1'), surt('http://straße.test/', { dialect: 'warcio' })]`,
    ),
  ).toEqual(['example,xn--bcher-kva)/a?a=1&b=2', 'test,xn--strae-oqa)/']);
  expect(readFileSync(join(folder, 'bundle.js'), 'utf8')).not.toMatch(/node:|publicSuffix|Buffer\./);
});

test('a browser searches a remote ZipNum, and a WACZ in a Blob', async () => {
  const folder = folderWith({ 'a.wacz': await zip({ 'indexes/index.cdx': line('http://a.com/') }, 6) });
  await mergeIndexes(indexOf(manyLines(5000)), join(folder, 'cluster.idx'), { linesPerBlock: 100 });
  const page = await pageWith('openIndex', folder);
  expect(
    await page.evaluate(`openIndex('cluster.idx').then((index) => index.lookup('host0.example/page/997').toArray())`),
  ).toMatchObject([{ offset: 997 }]);
  expect(
    await page.evaluate(
      `fetch('a.wacz').then((answer) => answer.blob()).then(openIndex).then((index) => index.lookup('a.com').toArray())`,
    ),
  ).toMatchObject([{ status: 200 }]);
});

test('a person searches by keyboard and opens captures, whose scripts can neither read /cdx nor reach the web', async () => {
  let liveRequests = 0;
  const live = await listening((_, response) => response.end(String(++liveRequests)));
  const body = `<h1>Archived</h1><img src="${live}/image"><iframe src="${live}/frame"></iframe>
    <script>fetch('/cdx?url=*.example').then((answer) => answer.text()).then((text) => { document.body.append(text); location = '${live}'; })</script>`;
  const many = Array.from({ length: 60 }, (_, i) =>
    record({ url: `https://saved.example/z/${i}`, date: `${2015 + (i % 5)}-03-01T00:00:00Z` }),
  );
  const folder = folderWith({
    'page.html': FREEZE_DRY,
    'a.warc.gz': gzipped([record({ url: 'https://saved.example/', body }), ...many]),
  });
  await writeIndex(folder, join(folder, 'index.cdxj'));
  const { base } = await serving(join(folder, 'index.cdxj'));
  const page = await openPage({ viewport: { width: 360, height: 700 }, colorScheme: 'dark' });
  const answered = [];
  page.on('response', (response) => answered.push(response.url()));

  await page.goto(base);
  await page.locator('input:focus').waitFor();
  await page.keyboard.type('*.saved.example\n');
  await page.getByText('62 captures, by year').waitFor();
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);

  await page.getByRole('link', { name: '2018-08-18 18:02:20' }).click();
  expect(await page.frameLocator('iframe').locator('h1').textContent()).toBe('Frozen café');
  await page.goBack();
  await page.getByRole('link', { name: '2020-01-02 03:04:05' }).click();
  await page.waitForLoadState('networkidle');
  const [archived] = page.mainFrame().childFrames();
  expect([
    (await archived.locator('body').innerText()).trim(),
    await archived.evaluate('origin'),
    liveRequests,
  ]).toEqual(['Archived', 'null', 0]);
  expect(await archived.evaluate(`fetch('/cdx?url=*.example').then(() => 'read', () => 'refused')`)).toBe('refused');
  expect(answered.filter((url) => !url.startsWith(base) || url.includes('/cdx'))).toEqual([]);

  await page.goto(`${base}/?url=saved.example&match=host`);
  await page.getByRole('link', { name: 'Next page' }).first().press('Enter');
  await page.getByRole('link', { name: 'First page' }).first().waitFor();
  expect(await page.locator('tr').count()).toBe(13);
});
