import { spawnSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { applyPatch } from 'diff';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { diffByLine } from '../../src/jobs/links/diff.js';
import { timestampOfWritten } from '../../src/jobs/links/written-date.js';
import { openIndex, repairLinks, writeIndex } from '../../src/node.js';
import { gzipped, record } from '../support/archives.js';
import { fileWith, folderWith, runs, start } from '../support/files.js';
import { answer, closedOrigin, HASTY, HASTY_FLAGS, redirect, site } from '../support/sites.js';

const REPLAY = 'https://archive.example/web/{timestamp}/{url}';

/** A site that has lost most of its pages, and an archive of it. */
async function rotten() {
  const { origin, requests } = await site({ '/live': 'page', '/moved': redirect('/live'), '/shy': answer(403) });
  const capture = (path, year, http) => record({ url: origin + path, date: `${year}-06-01T00:00:00Z`, http });
  const moved = (path, year, to) => capture(path, year, `HTTP/1.1 301 Moved\r\nLocation: ${to}`);
  const folder = folderWith({
    'a.warc.gz': gzipped([
      ...['/live', '/moved', '/shy', '/q?a=1&b=2'].map((path) => capture(path, 2010)),
      capture('/dead', 2005, 'HTTP/1.1 500 Error'),
      ...[2010, 2014, 2020].map((year) => capture('/dead', year)),
      capture('/dead', 2015, 'HTTP/1.1 404 Not Found'),
      moved('/short', 2014, '/shorter'),
      moved('/shorter', 2014, '/dead'),
      moved('/round', 2014, '/about'),
      moved('/about', 2014, '/round'),
    ]),
  });
  const indexFile = join(folder, 'index.cdxj');
  await writeIndex([join(folder, 'a.warc.gz')], indexFile);
  const index = await openIndex(indexFile);
  onTestFinished(() => index.close());
  async function repaired(name, content, options) {
    const path = fileWith(name, content);
    await repairLinks(path, { ...HASTY, index, replayUrl: REPLAY, write: true, ...options });
    return readFileSync(path);
  }
  const archived = (year, path) => `https://archive.example/web/${year}0601000000/${origin}${path}`;
  return { origin, requests, indexFile, repaired, archived };
}

test.each([
  ['UTF-8', (text) => Buffer.from(`\ufeff${text}`)],
  ['Latin-1', (text) => Buffer.from(text, 'latin1')],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
])('only dead links change in Markdown in %s, and they keep their fragments', async (_, save) => {
  const { origin, repaired, archived } = await rotten();
  const post = (dead, short, query) =>
    `---\r\ndate: "2015-03-01"\r\n---\r\ncafé\t[a](${dead}#part "t") ${dead}. \`${origin}/dead\`\r\n\r\n[b]: <${short}>\r\n\r\n` +
    `<a href='${query}'>c</a> ${['live', 'moved', 'shy', 'round', 'unknown'].map((path) => `<${origin}/${path}>`).join(' ')}`;
  const before = save(post(`${origin}/dead`, `${origin}/short`, `${origin}/q?a=1&amp;b=2`));
  const after = save(post(archived(2014, '/dead'), archived(2014, '/dead'), archived(2010, '/q?a=1&amp;b=2')));
  expect((await repaired('post.md', before)).toString('latin1')).toBe(after.toString('latin1'));
  expect((await repaired('post.md', after)).toString('latin1')).toBe(after.toString('latin1'));
});

test("the date is the option's, else the document's or the bookmark's, else the earliest", async () => {
  const { origin, repaired, archived } = await rotten();
  const bookmark = (url) => `<DT><A HREF="${url}" ADD_DATE="1590000000">a</A>`;
  const dead = `${origin}/dead`;
  expect(String(await repaired('a.html', bookmark(dead)))).toBe(bookmark(archived(2020, '/dead')));
  expect(String(await repaired('a.html', bookmark(dead), { closest: '2013' }))).toBe(bookmark(archived(2014, '/dead')));
  expect(String(await repaired('a.txt', `(${dead})`))).toBe(`(${archived(2010, '/dead')})`);
  expect(String(await repaired('a.md', `+++\ndate = 2021-01-01T10:00:00+01:00\n+++\n${dead}`))).toContain(
    archived(2020, '/dead'),
  );
  await expect(repaired('a.md', `---\ndate: 01/02/2014\n---\n${dead}`)).rejects.toThrow(
    /a\.md: its front matter.*month first/,
  );
});

test('without --write it prints a diff that git applies, and names what it cannot repair', async () => {
  const { origin, indexFile, archived } = await rotten();
  const post = (url) => `one\r\n[a](${url})\r\n${origin}/unknown`;
  const cwd = folderWith({ 'posts/é.md': post(`${origin}/dead`) });
  const flags = ['--index', indexFile, '--replay-url', REPLAY, ...HASTY_FLAGS];
  const { status, stdout, stderr } = await start(['links', 'repair', 'posts', ...flags], { cwd }).done;
  expect([status, stderr]).toEqual([1, expect.stringContaining(`é.md, line 3: ${origin}/unknown is dead`)]);
  expect(readFileSync(join(cwd, 'posts/é.md'), 'utf8')).toBe(post(`${origin}/dead`));
  expect(spawnSync('git', ['apply'], { cwd, input: stdout }).status).toBe(0);
  expect(readFileSync(join(cwd, 'posts/é.md'), 'utf8')).toBe(post(archived(2010, '/dead')));
});

test('a post without a date in its front matter has that of its name', async () => {
  const { origin, repaired, archived } = await rotten();
  expect(String(await repaired('2019-12-24-gifts.md', `${origin}/dead`))).toBe(archived(2020, '/dead'));
});

test.each([
  ['2014-01-26 10:00:00 +0800', '20140126020000'],
  ['2014-01-26T10:00:00Z', '20140126100000'],
  ['2014-01-26T10:00:00.000Z', '20140126100000'],
  ['Sun, 26 Jan 2014 10:00:00 GMT', '20140126100000'],
  ['2014-01-26 10:00 PM', '20140126'],
  ['2014-01-26 10:00:00 EST', '20140126'],
  ['January 26th, 2014 at 9:05am', '20140126'],
  ['1390730400', '20140126100000'],
])('the date %s is read', (written, timestamp) => {
  expect(timestampOfWritten(written, 'a.md', 'line 1')).toBe(timestamp);
});

test('only the link changes in a cell, and line ends within an attribute stay', async () => {
  const { origin, repaired, archived } = await rotten();
  const table = (url) => `url,tags\n${url},a\n`;
  expect(String(await repaired('a.csv', table(`${origin}/dead`)))).toBe(table(archived(2010, '/dead')));
  const page = (url) => `<a href="${url}\r\n">`;
  expect(String(await repaired('a.html', page(`${origin}/dead`)))).toBe(page(archived(2010, '/dead')));
});

test('a document that is also named by a symbolic link is repaired once', async () => {
  const { origin, indexFile, archived } = await rotten();
  const cwd = folderWith({ 'b.md': `${origin}/dead` });
  symlinkSync('b.md', join(cwd, 'a.md'));
  const args = ['links', 'repair', '.', '--index', indexFile, '--replay-url', REPLAY, '--write', ...HASTY_FLAGS];
  expect((await start(args, { cwd }).done).status).toBe(0);
  expect(readFileSync(join(cwd, 'b.md'), 'utf8')).toBe(archived(2010, '/dead'));
});

test('a diff turns any text into one with other lines', () => {
  const line = fc.record({ text: fc.constantFrom('a', '-b', ' '), luck: fc.nat(5) });
  const property = fc.property(
    fc.array(line, { minLength: 1, size: 'medium' }),
    fc.constantFrom('', '\n'),
    (lines, end) => {
      const before = lines.map(({ text }) => text).join('\n') + end;
      const after = lines.map(({ text, luck }) => (luck === 0 ? `${text}c` : text)).join('\n') + end;
      expect(applyPatch(before, diffByLine('a', before, after))).toBe(after);
    },
  );
  fc.assert(property, runs(200));
});

test('if no host answers, nothing is changed', async () => {
  const url = `${await closedOrigin()}/`;
  const cwd = folderWith({ 'a.md': url, 'a.warc.gz': gzipped([record({ url })]) });
  await writeIndex([join(cwd, 'a.warc.gz')], join(cwd, 'i.cdxj'));
  const args = ['links', 'repair', 'a.md', '--index', 'i.cdxj', '--replay-url', REPLAY, '--write', ...HASTY_FLAGS];
  expect(await start(args, { cwd }).done).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('network is at fault'),
  });
  expect(readFileSync(join(cwd, 'a.md'), 'utf8')).toBe(url);
});

test('a blocked capture is not linked to', async () => {
  const { origin, indexFile, repaired } = await rotten();
  const index = await openIndex(indexFile, { rules: fileWith('a.aclj', '*, - {"access": "block"}\n') });
  expect(String(await repaired('a.txt', `${origin}/dead`, { index }))).toBe(`${origin}/dead`);
});
