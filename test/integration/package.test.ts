import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { awkward, folderWith, linesOf, ROOT } from '../support/files.js';
import { run } from './programs.js';

const README = readFileSync(join(ROOT, 'README.md'), 'utf8');
const blocksIn = (language) =>
  [...README.matchAll(new RegExp(`\`\`\`${language}\\n([^]*?)\`\`\``, 'g'))].map(([, code]) => code);

/** The files as they are now, committed or not, as a repository of their own. */
async function freshClone() {
  const cwd = folderWith();
  const { stdout } = await run('git', ['ls-files', '--cached', '--others', '--exclude-standard'], { cwd: ROOT });
  for (const file of linesOf(stdout)) cpSync(join(ROOT, file), join(cwd, file));
  await run(
    'sh',
    ['-c', 'git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm test'],
    { cwd },
  );
  return cwd;
}

async function packed() {
  const cwd = await freshClone();
  const firstCommand = blocksIn('sh')
    .flatMap(linesOf)
    .find((command) => command.startsWith('npm ci && npx'));
  expect((await run('sh', ['-c', firstCommand], { cwd })).stdout).toContain('org,example)/old 20170114141924');
  const [{ filename, files }] = JSON.parse((await run('npm', ['pack', '--json', '--ignore-scripts'], { cwd })).stdout);
  expect(
    files
      .map(({ path }) => path)
      .filter((path) => !/^(?:dist|corpus|docs)\//.test(path))
      .sort(),
  ).toEqual(['CHANGELOG.md', 'LICENSE', 'README.md', 'package.json']);
  return join(cwd, filename);
}

test.each([
  ['a tarball', packed],
  ['a git URL', async () => `git+${pathToFileURL(await freshClone())}`],
])("installed from %s, it runs the README's examples", async (_, source) => {
  const cwd = folderWith({ 'package.json': '{}' });
  await run('npm', ['install', '--engine-strict', await source()], { cwd });
  mkdirSync(join(cwd, 'crawl'));
  cpSync(awkward('clean.warc.gz'), join(cwd, 'crawl/a.warc.gz'));
  const options = { cwd, env: { ...process.env, PATH: join(cwd, 'node_modules/.bin') + delimiter + process.env.PATH } };

  const tasks = [...README.matchAll(/^\| \[.*\| `(.+)` +\|$/gm)].map(([, args]) => `surtkit ${args}`);
  const commands = [...blocksIn('sh').flatMap(linesOf), ...tasks].filter((command) =>
    /^surtkit (?!serve)/.test(command),
  );
  expect(commands.length).toBeGreaterThan(8);
  for (const command of commands) expect((await run('sh', ['-c', command], options)).stderr, command).toBe('');

  const [example] = blocksIn('js');
  writeFileSync(join(cwd, 'example.mjs'), example);
  expect((await run('node', ['example.mjs'], options)).stdout).toMatch(
    /^com,example\)\/a\?a=1&b=2\n[^]*http:\/\/example\.org\//,
  );
  const required = `require('surtkit/node').writeIndex('crawl', 'b.cdxj').then(({ captures }) => console.log(captures, require('surtkit').surt('a.com')))`;
  expect((await run('node', ['-e', required], options)).stdout).toBe('4 com,a)/\n');

  writeFileSync(join(cwd, 'example.mts'), example);
  const types = ['--typeRoots', join(ROOT, 'node_modules/@types'), '--types', 'node'];
  await run(
    join(ROOT, 'node_modules/.bin/tsc'),
    ['--noEmit', '--strict', '--module', 'nodenext', ...types, 'example.mts'],
    options,
  );
  await expect(run('surtkit', ['conform', '--', 'cat'], options)).rejects.toThrow(/npm install fast-check/);
});
