import { appendFileSync, mkdirSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addToCollection, openIndex, readText } from '../../src/node.js';
import { gzipped, pages, record, zip } from '../support/archives.js';
import { filesBelow, folderWith, linesOf, start, surtkit, textOf } from '../support/files.js';
import { serveFolder } from '../support/http.js';
import { line } from '../support/indexes.js';

const page = (url, day = 1) => record({ url, date: `2020-01-0${day}T00:00:00Z`, body: `page ${url}` });
const original = {
  'WARC-Refers-To-Target-URI': 'http://secret.example/',
  'WARC-Refers-To-Date': '2020-01-01T00:00:00Z',
  'WARC-Payload-Digest': undefined,
};

function setUp(files = {}) {
  const cwd = folderWith({
    'crawl/a.warc.gz': gzipped([
      page('http://a.example/'),
      page('http://secret.example/'),
      page('http://a.example/', 2),
    ]),
    'crawl/b.warc.gz': gzipped([
      record({ type: 'revisit', url: 'http://copy.example/', http: 'HTTP/1.1 200 OK', body: '', fields: original }),
    ]),
    ...files,
  });
  const run = (command, input) => surtkit(command.split(' '), { cwd, input });
  const urls = () => linesOf(run('lookup web *').stdout).map((text) => /"url": "(.*?)"/.exec(text)[1]);
  expect(run('collection add web crawl')).toMatchObject({ status: 0, stderr: '' });
  return { cwd, run, urls };
}

test('every command reads a collection, also from a static host', async () => {
  const { cwd, run } = setUp();
  run('collection remove web a.example --from 20200102');
  const lines = linesOf(run('index crawl').stdout).filter((text) => !text.startsWith('example,a)/ 20200102'));
  expect(linesOf(run('merge web').stdout)).toEqual(lines);
  expect(run('get web copy.example').stdout).toBe('page http://secret.example/');
  expect(run('audit web --archives crawl').stdout).toContain('Captures: 3\n');
  expect(linesOf(run('sample web --size 9').stdout)).toHaveLength(3);
  expect(run('extract web a.example -o out.warc.gz').status).toBe(0);
  expect(run('lookup . a.example').stderr).toContain('name each collection by itself');
  const { url } = await serveFolder(cwd);
  for (const command of [
    ['merge', `${url}/web`],
    ['lookup', `${url}/web/`, '*'],
  ]) {
    expect(linesOf((await start(command).done).stdout)).toEqual(lines);
  }
});

test('what was removed is listed, stays out, is erased by compaction, and can be restored', () => {
  const { cwd, run, urls } = setUp();
  const before = urls();
  const tried = run('collection remove web secret.example --dry-run');
  expect(tried.stdout).toMatch(/^example,secret\)\/ .*\n$/);
  expect(tried.stderr).toMatch(/revisit of http:\/\/copy\.example\/ .* loses its original/);
  expect(urls()).toEqual(before);
  expect(run('collection remove web').status).toBe(2);
  expect(run('collection remove web other.example').status).toBe(1);

  expect(run('collection remove web secret.example').status).toBe(0);
  renameSync(join(cwd, 'crawl/a.warc.gz'), join(cwd, 'crawl/renamed.warc.gz'));
  expect(run('collection add web crawl --dialect warcio').stderr).toContain('left out 1 capture');
  expect(run('collection compact web').status).toBe(0);
  expect(filesBelow(join(cwd, 'web')).filter((path) => readFileSync(path, 'utf8').includes('secret'))).toEqual([]);
  run('collection add web crawl/renamed.warc.gz --restore');
  expect(urls()).toContain('http://secret.example/');
  expect(JSON.parse(run('collection status web --json').stdout)).toMatchObject({ takedowns: 0, archives: 3 });
});

test('an archive is passed over, replaced or kept apart, as it is the same, changed or a namesake', async () => {
  const { cwd, run, urls } = setUp({ 'other/a.warc.gz': gzipped([page('http://other.example/')]) });
  const web = join(cwd, 'web');
  const manifest = () => readFileSync(join(web, 'collection.json'), 'utf8');
  const before = manifest();
  expect(await addToCollection(web, join(cwd, 'crawl'))).toMatchObject({ archives: 0, skipped: 2 });
  expect(manifest()).toBe(before);
  appendFileSync(join(cwd, 'crawl/a.warc.gz'), gzipped([page('http://a.example/more')]));
  const index = await openIndex(web);
  expect(await addToCollection(web, [join(cwd, 'crawl'), join(cwd, 'other')])).toMatchObject({
    archives: 2,
    skipped: 1,
  });
  expect(await readText(await index.lookup('other.example').first(), { index })).toBe('page http://other.example/');
  expect(urls()).toHaveLength(6);
  run('collection remove web --archive crawl/a.warc.gz');
  expect(urls()).toEqual(['http://copy.example/', 'http://other.example/']);
  run('collection add web crawl');
  expect(urls()).toHaveLength(2);
});

test('indexes, packages and URLs are added too, and a bad index adds nothing', async () => {
  const { cwd, run, urls } = setUp({
    'old.cdx':
      ' CDX N b a m s k r M S V g\r\nexample,old)/ 20100101000000 http://old.example/ text/html 200 A - - 9 0 o.warc\r\n',
    'bad.cdxj': textOf([line('http://good.example/'), 'no line']),
    'p.wacz': await zip({ 'archive/d.warc.gz': gzipped([page('http://packed.example/')]) }),
    'far/f.warc.gz': gzipped([page('http://far.example/')]),
  });
  expect(run('collection add web old.cdx bad.cdxj')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('bad.cdxj'),
  });
  expect(urls()).toHaveLength(4);
  expect(run('collection add web old.cdx p.wacz -', textOf([line('http://piped.example/')])).status).toBe(0);
  const { url } = await serveFolder(join(cwd, 'far'));
  await addToCollection(join(cwd, 'web'), `${url}/f.warc.gz?token=secret`);
  const index = await openIndex(join(cwd, 'web'));
  for (const host of ['packed', 'far']) {
    expect(await readText(await index.lookup(`${host}.example`).first(), { index })).toBe(
      `page http://${host}.example/`,
    );
  }
  expect(urls()).toHaveLength(8);
  expect(
    readdirSync(join(cwd, 'web')).filter((name) => readFileSync(join(cwd, 'web', name), 'utf8').includes('token')),
  ).toEqual([]);
});

test('a base is searched, and hidden in part, but never changed', () => {
  const { cwd, run, urls } = setUp({ 'big/c.warc.gz': gzipped(pages(3, 'base.example')) });
  run('index big -o big/base.idx');
  const files = () => filesBelow(join(cwd, 'big')).map((path) => readFileSync(path, 'hex'));
  const before = files();
  expect(run('collection add web big/base.idx --base').status).toBe(0);
  run('collection remove web base.example/1');
  expect(run('collection compact web').stderr).toContain('hidden but still on disk');
  expect(urls().filter((url) => url.includes('base'))).toEqual(['http://base.example/0', 'http://base.example/2']);
  expect([run('get web base.example/2').status, files()]).toEqual([0, before]);
});

test('a collection that holds its archives can be moved, and writers can race', async () => {
  const names = ['a', 'b', 'c', 'd'];
  const cwd = folderWith(
    Object.fromEntries(names.map((name) => [`web/warcs/${name}.warc.gz`, gzipped([page(`http://${name}.example/`)])])),
  );
  const added = await Promise.all(
    names.map((name) => start(['collection', 'add', 'web', `web/warcs/${name}.warc.gz`], { cwd }).done),
  );
  expect(added.map(({ status, stderr }) => [status, stderr.replace(/.*waiting for another.*\n/g, '')])).toEqual(
    names.map(() => [0, '']),
  );
  mkdirSync(join(cwd, 'moved'));
  renameSync(join(cwd, 'web'), join(cwd, 'moved/web'));
  for (const name of names)
    expect(surtkit(['get', 'moved/web', `${name}.example`], { cwd }).stdout).toBe(`page http://${name}.example/`);
});
