import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeIndex } from '../../src/node.js';
import { gzipped, record } from '../support/archives.js';
import { folderWith, surtkit } from '../support/files.js';
import { visit } from '../support/pages.js';
import { serving } from '../support/server.js';
import { openPage } from './programs.js';

/** A home page that changed once, and 131 images of March 2016. */
async function servingSite() {
  const home = (date, hour) =>
    record({ url: 'http://tea.example/', date, body: `<title>Tea</title><p>We open at ${hour}.` });
  const image = (i) =>
    record({
      url: `http://tea.example/${'long'.repeat(20)}/${i}.png`,
      date: '2016-03-01T00:00:00Z',
      http: 'HTTP/1.1 200 OK\r\nContent-Type: image/png',
    });
  const folder = folderWith({
    'a.warc.gz': gzipped([
      home('2007-01-01T00:00:00Z', 'nine'),
      home('2008-01-01T00:00:00Z', 'nine'),
      home('2009-01-01T00:00:00Z', 'ten'),
      ...Array.from({ length: 131 }, (_, i) => image(i)),
    ]),
  });
  const index = join(folder, 'index.cdxj');
  await writeIndex(folder, index);
  const server = await serving(index);
  for (const path of ['/', '?url=tea.example', '?url=tea.example&match=host']) await visit(server, path);
  return { ...server, index };
}

/** Presses Tab until a control has the focus, which must show, and then presses a key. */
async function tabTo(page, role, name, key = 'Enter') {
  const control = page.getByRole(role, { name, exact: true });
  await control.first().waitFor();
  const focused = control.and(page.locator(':focus-visible'));
  for (let presses = 0; presses < 40 && (await focused.count()) === 0; presses++) await page.keyboard.press('Tab');
  expect(await focused.evaluate((element) => globalThis.getComputedStyle(element).outlineStyle)).toBe('solid');
  await page.keyboard.press(key);
}

test('a visitor searches, pages, narrows and compares by keyboard alone', async () => {
  const { base } = await servingSite();
  const page = await openPage();
  const sees = (text) => page.getByText(text).first().waitFor();

  await page.goto(base);
  await page.locator('input:focus').waitFor();
  await page.keyboard.type(' TEA.example\n');
  await sees('Rows 1 to 3 of 3');
  await tabTo(page, 'link', '134 captures of the site tea.example');
  await tabTo(page, 'link', '2016: 131 captures');
  await tabTo(page, 'link', 'March 2016: 131 captures');
  await sees('Captures in March 2016');
  expect(await page.locator('.chart [aria-current]').innerText()).toMatch(/131\s+Mar/);
  await tabTo(page, 'link', 'Next page');
  await sees('Rows 51 to 100 of 131');
  await tabTo(page, 'link', 'Previous page');
  await sees('Rows 1 to 50 of 131');
  await page.keyboard.press('Shift+Tab');
  await page.keyboard.press('Shift+Tab');
  await tabTo(page, 'link', 'All years');
  await sees('Rows 1 to 50 of 134');

  await tabTo(page, 'link', 'Only pages');
  await sees('Rows 1 to 3 of 3');
  await tabTo(page, 'link', 'Only changed versions');
  await sees('Rows 1 to 2 of 2');
  await tabTo(page, 'link', 'Show changes in the capture of 2009-01-01 00:00:00');
  await sees('1 paragraph removed');
  expect(await page.locator('mark').allInnerTexts()).toEqual(['nine', 'ten']);
  await tabTo(page, 'combobox', 'From (UTC)', 'ArrowDown');
  await tabTo(page, 'button', 'Compare');
  await sees('The text is the same');

  await tabTo(page, 'link', 'Web archive');
  await tabTo(page, 'link', 'Tea');
  expect(await page.frameLocator('iframe').locator('p').innerText()).toBe('We open at ten.');
});

test('on a phone, no page and no report cuts off a number or a word', async () => {
  const { base, index } = await servingSite();
  const report = join(folderWith(), 'report.html');
  surtkit(['stats', index, '--by', 'year,mime', '-o', report]);
  const page = await openPage({ viewport: { width: 320, height: 640 } });
  for (const url of [base, `${base}/?url=*.tea.example`, `file://${report}`]) {
    await page.goto(url);
    await page.locator('.chart').getByText('131', { exact: true }).waitFor();
    const overflowing = await page
      .locator('main *')
      .evaluateAll((all) => all.filter((one) => one.getBoundingClientRect().right > 320).map(({ tagName }) => tagName));
    expect([url, overflowing]).toEqual([url, []]);
  }
});

test('a visitor who has looked a page up finds words in its site', async () => {
  const { base } = await servingSite();
  const page = await openPage();
  await page.goto(`${base}/?url=tea.example`);
  await page.getByRole('textbox', { name: 'Words in the pages' }).fill('"at NINE"');
  await page.keyboard.press('Enter');
  await page.getByText('The words are in 2 of the 3 pages searched').waitFor();
  expect(await page.locator('.subject').innerText()).toBe('Captures of the site tea.example');
  expect(await page.locator('.results strong').allInnerTexts()).toEqual(['at nine', 'at nine']);
});
