import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, linesOf, start } from '../support/files.js';
import { serving } from '../support/server.js';
import { answer, essay, HASTY_FLAGS, redirect, site } from '../support/sites.js';
import { openPage } from './programs.js';

const PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30"/>';

test("a blog's links are saved, rot, and are repaired to lead into the archive", async () => {
  const paper = await site({
    '/study': `<link rel=stylesheet href=a.css>${essay('study')}<h2 id=results>Results</h2><img src=chart.svg>`,
    '/a.css': 'h2 { color: rgb(1, 2, 3) }',
    '/chart.svg': PICTURE,
  });
  const news = await site(
    Object.fromEntries(['stable', 'moving', 'edited', 'sold', 'lost'].map((name) => [`/${name}`, essay(name)])),
  );
  const links = [`${paper.origin}/study#results`, ...Object.keys(news.pages).map((path) => news.origin + path)];
  const post = (urls) => `# My essay\n\n${urls.map((url, i) => `- [source ${i}](${url})\n`).join('')}`;
  const cwd = folderWith({ 'blog/post.md': post(links) });
  function surtkit(args, input = '') {
    const { child, done } = start(['links', ...args], { cwd });
    child.stdin.end(input);
    return done;
  }

  const list = (await surtkit(['list', 'blog'])).stdout;
  expect(linesOf(list)).toEqual(links);
  expect((await surtkit(['save', '-o', 'web', ...HASTY_FLAGS], list)).status).toBe(0);

  await paper.close();
  Object.assign(news.pages, {
    '/moving': redirect('/new-home'),
    '/new-home': essay('moving'),
    '/edited': `${essay('edited')} with a correction`,
    '/sold': essay('casino'),
    '/lost': answer(410),
  });
  const checked = await surtkit(['check', '--index', 'web', '--format', 'json', ...HASTY_FLAGS], list);
  const rows = linesOf(checked.stdout).map((line) => JSON.parse(line));
  expect([checked.status, ...rows.map(({ state, content }) => `${state} ${content}`)]).toEqual([
    1,
    'gone null',
    'ok identical',
    'moved identical',
    'ok similar',
    'ok different',
    'missing null',
  ]);

  const { base } = await serving(join(cwd, 'web'));
  const replay = ['--index', 'web', '--replay-url', `${base}/web/{timestamp}/{url}`];
  expect((await surtkit(['repair', 'blog', ...replay, '--write', ...HASTY_FLAGS])).status).toBe(0);
  const repaired = links.map((url, i) => (i % 5 === 0 ? `${base}/web/${rows[i].timestamp}/${url}` : url));
  expect(readFileSync(join(cwd, 'blog/post.md'), 'utf8')).toBe(post(repaired));

  const page = await openPage();
  await page.goto(repaired[0], { waitUntil: 'networkidle' });
  const archived = page.frameLocator('#archived-page');
  expect(await archived.locator('h2:target').evaluate((heading) => getComputedStyle(heading).color)).toBe(
    'rgb(1, 2, 3)',
  );
  expect(await archived.locator('img').evaluate((image) => image.naturalWidth)).toBe(40);
});
