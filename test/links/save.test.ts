import { appendFileSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { wholeLengthOf } from '../../src/jobs/links/save/whole-length.js';
import { openArchive, openIndex, readText, saveLinks, watchLinks } from '../../src/node.js';
import { offsetsOf, record } from '../support/archives.js';
import { fileWith, folderWith, linesOf, readLines, start, surtkit } from '../support/files.js';
import { answer, closedOrigin, HASTY, HASTY_FLAGS, redirect, site } from '../support/sites.js';

const eventually = (check) => vi.waitFor(check, { timeout: 40_000, interval: 100 });
const warcsIn = (folder) => readdirSync(join(folder, 'warcs')).filter((name) => !name.startsWith('.'));

async function capturesIn(folder) {
  const index = await openIndex(folder);
  onTestFinished(() => index.close());
  return { index, captures: await index.scan().toArray() };
}

const BLOG = {
  '/post': `<base href="/b/"><link rel=stylesheet href=a.css><link rel=canonical href=/other><a href=/other>a</a>
    <script src=/a.js></script><iframe src=/other></iframe><img src=1.png srcset="2.png 2x"><img data-src=3.png>
    <p style="background: url(4.png)"><style>p { background: url("5.png#a") }</style><img src=absent.png>`,
  '/b/a.css': '@import "b.css"; @font-face { src: url(f.woff2) }',
  '/b/b.css': '@import url(a.css); p { background: url(/b/1.png) }',
  '/b/f.woff2': 'font',
  ...Object.fromEntries([1, 2, 3, 4, 5].map((name) => [`/b/${name}.png`, `image ${name}`])),
  '/short': redirect('/post'),
};

test('a page is saved with its styles, images and fonts, and with nothing that it only links to', async () => {
  const { origin, paths } = await site(BLOG);
  const folder = join(folderWith(), 'web');
  const summary = await saveLinks([`${origin}/short#top`, `${origin}/short`], folder, HASTY);
  expect(summary).toEqual({ saved: 1, unchanged: 0, skipped: 1, failed: 0, failedParts: 0, failedWarcs: 0 });
  const expected = [...Object.keys(BLOG), '/b/absent.png'].sort();
  expect(paths().sort()).toEqual(expected);
  const { index, captures } = await capturesIn(folder);
  expect(captures.map(({ url }) => url.slice(origin.length)).sort()).toEqual(expected);
  expect(await readText(await index.lookup(`${origin}/post`).first(), { index })).toBe(BLOG['/post']);

  const path = join(folder, 'warcs', warcsIn(folder)[0]);
  const types = [];
  for await (const { type } of (await openArchive(path)).records()) types.push(type);
  expect(types).toEqual(['warcinfo', ...expected.flatMap(() => ['response', 'request'])]);
  expect(surtkit(['verify', path, '--index', folder]).status).toBe(0);
});

test('what is recent is skipped, and what has not changed becomes a revisit', async () => {
  const { origin, pages, requests } = await site({ '/same': 'same', '/changing': 'one', '/short': redirect('/same') });
  const folder = folderWith();
  const urls = Object.keys(pages).map((path) => origin + path);
  await saveLinks(urls, folder, HASTY);
  requests.length = 0;
  expect(await saveLinks(urls, folder, HASTY)).toMatchObject({ skipped: 3 });
  expect([requests.length, warcsIn(folder).length]).toEqual([0, 1]);

  pages['/changing'] = 'two';
  await sleep(1000);
  expect(await saveLinks(urls.slice(0, 2), folder, { ...HASTY, recent: 0 })).toMatchObject({ saved: 1, unchanged: 1 });
  const { index } = await capturesIn(folder);
  const revisit = await index.lookup(urls[0], { reverse: true }).first();
  expect([revisit.mime, await readText(revisit, { index })]).toEqual(['warc/revisit', 'same']);
});

test('a part that failed is fetched by the next run, though its page is skipped', async () => {
  const { origin, pages, paths, requests } = await site({
    '/': '<link rel=stylesheet href=a.css><img src=absent.png>',
    '/a.css': 'p { background: url(a.png) }',
    '/a.png': answer(503),
  });
  const folder = folderWith();
  expect(await saveLinks([origin], folder, HASTY)).toMatchObject({ saved: 1, failedParts: 1 });
  expect(await saveLinks([origin], folder, HASTY)).toMatchObject({ skipped: 1, failedParts: 1 });
  pages['/a.png'] = 'image';
  requests.length = 0;
  expect(await saveLinks([origin], folder, HASTY)).toMatchObject({ skipped: 1, failedParts: 0 });
  expect(paths()).toEqual(['/a.png']);
});

test('Ctrl-C puts what was saved into the collection, even while the list is awaited', async () => {
  const { origin, paths } = await site({ '/1': 'one', '/2': () => undefined });
  const cwd = folderWith();
  const { child, done } = start(['links', 'save', '-o', 'web', ...HASTY_FLAGS], { cwd });
  child.stdin.write(`${origin}/1\n`);
  await eventually(() => expect(paths()).toContain('/1'));
  child.stdin.write(`${origin}/2\n`);
  await eventually(() => expect(paths()).toContain('/2'));
  child.kill('SIGINT');
  expect((await done).status).toBe(130);
  expect((await capturesIn(join(cwd, 'web'))).captures.map(({ url }) => url)).toEqual([`${origin}/1`]);
});

test('a list that is not there makes no collection', () => {
  const cwd = folderWith();
  expect(surtkit(['links', 'save', 'absent', '-o', 'web'], { cwd }).status).toBe(2);
  expect(existsSync(join(cwd, 'web'))).toBe(false);
});

test('a daemon keeps to Retry-After when more URLs of that host are added', async () => {
  const { origin, paths } = await site({ '/1': answer(429, { 'retry-after': '3600' }), '/2': 'two' });
  const queue = fileWith('queue', `${origin}/1\n`);
  const stopping = new AbortController();
  const rounds = [];
  function onSaved(summary) {
    rounds.push(summary.failed);
    if (rounds.length === 1) appendFileSync(queue, `${origin}/2\n`);
    else stopping.abort();
  }
  await watchLinks(queue, folderWith(), { ...HASTY, onSaved, signal: stopping.signal });
  expect([rounds, paths()]).toEqual([[1, 1], ['/1']]);
});

test('a URL is not skipped for another that has its key', async () => {
  const { origin } = await site({ '/abc': 'one', '/ABC': 'other' });
  const folder = folderWith();
  for (const path of ['/abc', '/ABC'])
    expect(await saveLinks([origin + path], folder, HASTY)).toMatchObject({ saved: 1 });
});

test('headers and a coded body are stored as they came, and chunks are undone', async () => {
  const body = gzipSync('<img src=a.png>');
  function coded(response) {
    response.writeHead(200, 'Tr\xc3\xa8s bien', [
      'Content-Type',
      'text/html',
      'X-a',
      'caf\xe9',
      'X-a',
      '2',
      'Content-Encoding',
      'gzip',
    ]);
    response.write(body.subarray(0, 5));
    response.end(body.subarray(5));
  }
  const { origin } = await site({ '/': coded, '/a.png': 'image' });
  const folder = folderWith();
  await saveLinks([origin], folder, HASTY);
  const { stdout } = surtkit(['get', folder, origin, '--raw'], { encoding: 'latin1' });
  expect(stdout).toContain('HTTP/1.1 200 Tr\xc3\xa8s bien\r\nContent-Type: text/html\r\nX-a: caf\xe9\r\nX-a: 2\r\n');
  expect(stdout).toContain(`X-Crawler-Transfer-Encoding: chunked\r\n\r\n${body.toString('latin1')}`);
  expect((await capturesIn(folder)).captures).toHaveLength(2);
});

test('no response is stored in part, and each failure is told', async () => {
  const { origin } = await site({
    '/large': 'x'.repeat(2000),
    '/endless': (response) => response.write('x'.repeat(2000)),
    '/dripping': (response) =>
      response.on(
        'close',
        clearInterval.bind(
          null,
          setInterval(() => response.write('x'), 20),
        ),
      ),
    '/cut': (response) => response.writeHead(200, { 'content-length': 9 }).write('x', () => response.destroy()),
    '/busy': answer(503),
    '/page': '<img src=/large>',
  });
  const urls = [
    ...['large', 'endless', 'dripping', 'cut', 'busy', 'page'].map((path) => `${origin}/${path}`),
    await closedOrigin(),
  ];
  const [folder, warnings] = [folderWith(), []];
  const options = { ...HASTY, maxSize: 1000, maxTime: 200, onWarning: (text) => warnings.push(text) };
  expect(await saveLinks(urls, folder, options)).toMatchObject({ saved: 1, failed: 6, failedParts: 1 });
  expect(warnings).toHaveLength(7);
  expect((await capturesIn(folder)).captures.map(({ url }) => url)).toEqual([`${origin}/page`]);
});

test('a WARC that is cut anywhere keeps its whole records', async () => {
  const members = ['warcinfo', 'response', 'request', 'response'].map((type) => gzipSync(record({ type })));
  const whole = Buffer.concat(members);
  const ends = offsetsOf([...members, '']);
  for (let cut = 0; cut <= whole.length; cut++) {
    const expected = cut < ends[2] ? 0 : ends.findLast((end) => end <= cut);
    expect(await wholeLengthOf(fileWith('a.warc.gz.open', whole.subarray(0, cut))), `cut at ${cut}`).toBe(expected);
  }
});

/** A command that notes its arguments in `ran`, and fails while `fail` exists. */
const NOTING = `const fs = require('fs'); if (fs.existsSync('fail')) process.exit(7); fs.appendFileSync('ran', process.argv.slice(2) + '\\n');`;
const EXEC = ['--exec', `"${process.execPath}" note.cjs '$HOME; x'`];

test('a command gets each WARC without a shell, and again if it has failed', async () => {
  const { origin } = await site({ '/': 'page' });
  const cwd = folderWith({ 'note.cjs': NOTING, fail: '', list: origin });
  const save = (...flags) => start(['links', 'save', 'list', '-o', 'a web', ...flags, ...HASTY_FLAGS], { cwd }).done;
  expect(await save(...EXEC)).toMatchObject({ status: 2, stderr: expect.stringContaining('status 7') });
  writeFileSync(join(cwd, 'note.cjs'), NOTING.replace("'fail'", "'other'"));
  for (const flags of [[], EXEC, EXEC]) expect((await save(...flags)).status).toBe(0);
  const [name, ...others] = warcsIn(join(cwd, 'a web'));
  expect([readLines(join(cwd, 'ran')), others]).toEqual([[`$HOME; x,${join(cwd, 'a web/warcs', name)}`], []]);
});

test('a daemon follows its queue, and a kill loses no URL and no finished capture', async () => {
  const first = await site({
    '/1': 'one',
    '/2': '<img src=/a.png>',
    '/a.png': () => undefined,
    '/3': 'three',
    '/45': 'four',
  });
  const { origin, pages, paths } = first;
  const cwd = folderWith({ 'note.cjs': NOTING, queue: `${origin}/1\r\n${origin}/2\r\n` });
  function daemon() {
    const running = start(['links', 'save', 'queue', '--watch', '-o', 'web', ...EXEC, ...HASTY_FLAGS], { cwd });
    onTestFinished(() => void running.child.kill('SIGKILL'));
    return running;
  }
  const saved = () =>
    linesOf(surtkit(['lookup', 'web', '*', '--fields', 'url'], { cwd }).stdout).map((url) => url.slice(origin.length));

  const killed = daemon();
  await eventually(() => expect(paths()).toContain('/a.png'));
  killed.child.kill('SIGKILL');
  await killed.done;
  appendFileSync(join(cwd, 'web/warcs', warcsIn(join(cwd, 'web'))[0]), gzipSync(record()).subarray(0, 50));
  appendFileSync(join(cwd, 'queue'), `${origin}/3\n`);
  pages['/a.png'] = 'image';

  const { child, done, output } = daemon();
  await eventually(() => expect(output.stderr).toContain('2 URLs saved'));
  appendFileSync(join(cwd, 'queue'), `${origin}/4`);
  await sleep(600);
  appendFileSync(join(cwd, 'queue'), '5\n');
  await eventually(() => expect(output.stderr).toContain('1 URL saved'));
  child.kill('SIGTERM');
  expect((await done).status).toBe(0);
  expect(saved()).toEqual(['/1', '/2', '/3', '/45', '/a.png']);
  expect(paths().filter((path) => ['/1', '/4'].includes(path))).toEqual(['/1']);
  expect(readLines(join(cwd, 'ran'))).toHaveLength(3);
  expect(surtkit(['verify', 'web/warcs', '--index', 'web'], { cwd }).status).toBe(0);
});
