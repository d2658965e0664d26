import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test, vi } from 'vitest';
import { addToCollection } from '../../src/jobs/collection/add.js';
import { removeFromCollection } from '../../src/jobs/collection/remove.js';
import { record } from '../support/archives.js';
import { fileWith, folderWith, linesOf } from '../support/files.js';
import { serving } from '../support/server.js';

const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 100 });
const warc = (name) => record({ url: `http://a.com/${name}`, body: name });
const rowsOf = async (server) => linesOf((await server.get('/cdx?url=a.com/*&fl=filename&output=text')).body);

beforeEach(() => void vi.stubEnv('XDG_CACHE_HOME', folderWith()));

test('a collection is one live index with its archives, and health fails while it cannot be read', async () => {
  const folder = join(folderWith(), 'web');
  await addToCollection(folder, fileWith('x.warc', warc('1')));
  const server = await serving(folder);
  await addToCollection(folder, fileWith('y.warc', warc('2')));
  expect((await server.get('/web/20200102030405id_/http://a.com/2')).body).toBe('2');
  await removeFromCollection(folder, { url: 'a.com/1' });
  expect(await rowsOf(server)).toEqual(['y.warc']);
  const manifest = readFileSync(join(folder, 'collection.json'));
  for (const [content, status] of [
    ['{', 503],
    [manifest, 200],
  ]) {
    writeFileSync(join(folder, 'collection.json'), content);
    await eventually(async () => expect((await server.get('/health')).status).toBe(status));
  }
});

test('a collection in a served folder is left out, and one beside it covers its archives', async () => {
  const folder = folderWith({ 'crawl/x.warc': warc('1'), 'crawl/y.warc': warc('2') });
  await addToCollection(join(folder, 'web'), [join(folder, 'crawl/x.warc'), fileWith('gone.warc', warc('3'))]);
  await removeFromCollection(join(folder, 'web'), { url: 'a.com/3' });
  const outer = await serving(folder);
  expect(await rowsOf(outer)).toEqual(['crawl/x.warc', 'crawl/y.warc']);
  expect(JSON.parse((await outer.get('/health')).body).problems).toMatchObject([{ file: 'web' }]);
  expect(await rowsOf(await serving([join(folder, 'web'), join(folder, 'crawl')]))).toEqual(['x.warc', 'y.warc']);
});
