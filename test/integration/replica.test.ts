import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { compactCollection } from '../../src/node.js';
import { cdxLine, servingCollections } from '../support/collections-server.js';
import { folderWith, linesOf, ROOT } from '../support/files.js';
import { serving } from '../support/server.js';
import { run } from './programs.js';

test("a replica follows its primary by the manual's commands, without a restart", async () => {
  const primary = await servingCollections();
  const cwd = folderWith();
  mkdirSync(join(cwd, 'web'));
  const [recipe] = /^rsync [^`]*/m.exec(readFileSync(join(ROOT, 'docs/scaling.md'), 'utf8'));
  const copy = () => run('sh', ['-ec', recipe.replaceAll('primary:', `${primary.root}/`)], { cwd });
  const ownFiles = (root) => readdirSync(join(root, 'web')).filter((name) => !name.startsWith('.'));

  await primary.post('/web', cdxLine('http://a.example/', 2001));
  await copy();
  const replica = await serving(join(cwd, 'web'));
  async function copiedYears() {
    await copy();
    const { body } = await replica.get('/cdx?url=a.example');
    return linesOf(body).map((text) => text.split(' ')[1].slice(0, 4));
  }

  await primary.post('/web', cdxLine('http://a.example/', 2002));
  expect(await copiedYears()).toEqual(['2001', '2002']);
  await compactCollection(join(primary.root, 'web'));
  expect(await copiedYears()).toEqual(['2001', '2002']);
  await primary.post('/web/delete', cdxLine('http://a.example/', 2001));
  await compactCollection(join(primary.root, 'web'));
  expect(await copiedYears()).toEqual(['2002']);
  expect(ownFiles(cwd)).toEqual(ownFiles(primary.root));
});
