import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openIndex, updateIndexes } from '../../src/node.js';
import { gzipped, record } from '../support/archives.js';
import { filesBelow, fileWith, folderWith, readLines, ROOT, start, surtkit } from '../support/files.js';
import { serveFolder } from '../support/http.js';

const warc = (host) => record({ url: `http://${host}/` });

async function capturesIn(folder) {
  const index = await openIndex(folder);
  const captures = await index.scan().toArray();
  await index.close();
  return captures;
}

const rowsIn = async (folder) => (await capturesIn(folder)).map(({ url, filename }) => `${url} ${filename}`);

describe('an archive replaces its old entry', () => {
  test.each(['cdxj', 'zipnum'])('when it has grown and was closed, as %s', async (format) => {
    const archives = folderWith({ 'X.warc.gz.open': gzipped([warc('a.com')]) });
    const indexes = folderWith();
    await updateIndexes(archives, indexes, { format });
    appendFileSync(join(archives, 'X.warc.gz.open'), gzipped([warc('b.com')]));
    renameSync(join(archives, 'X.warc.gz.open'), join(archives, 'X.warc.gz'));
    await updateIndexes(archives, indexes, { format });
    expect(await rowsIn(indexes)).toEqual(['http://a.com/ X.warc.gz', 'http://b.com/ X.warc.gz']);
    expect(filesBelow(indexes).filter((path) => path.includes('.open'))).toEqual([]);
    expect(surtkit(['get', indexes, 'a.com', '--archives', archives])).toMatchObject({ status: 0, stdout: 'hello' });
  });

  test('when it was renamed, or copied to another name and deleted', async () => {
    const archives = folderWith({ 'a.warc': warc('a.com'), 'b.warc': warc('b.com') });
    const indexes = folderWith();
    await updateIndexes(archives, indexes);
    cpSync(join(archives, 'b.warc'), join(archives, 'd.warc'));
    rmSync(join(archives, 'b.warc'));
    renameSync(join(archives, 'a.warc'), join(archives, 'c.warc'));
    await updateIndexes(archives, indexes);
    expect(await rowsIn(indexes)).toEqual(['http://a.com/ c.warc', 'http://b.com/ d.warc']);
  });

  test('and is not read again if only its folder has changed', async () => {
    const archives = folderWith({ 'x/a.warc': warc('a.com') });
    const indexes = folderWith();
    await updateIndexes(archives, indexes);
    renameSync(join(archives, 'x'), join(archives, 'y'));
    expect(await updateIndexes(archives, indexes)).toMatchObject({ archives: 0, skipped: 1 });
    expect(await rowsIn(indexes)).toEqual(['http://a.com/ a.warc']);
  });
});

test.skipIf(process.platform !== 'linux')('a file that cannot be used costs only itself', async () => {
  const archives = folderWith({ 'good.warc': warc('a.com'), 'cut.wacz': 'PK\x03\x04 and no more' });
  symlinkSync('nowhere', join(archives, 'dangling.warc'));
  symlinkSync('circle.warc', join(archives, 'circle.warc'));
  execFileSync('mkfifo', [join(archives, 'pipe.warc')]);
  writeFileSync(Buffer.from(join(archives, 'café.warc'), 'latin1'), warc('b.com'));
  const longName = `${'n'.repeat(248)}.warc`;
  writeFileSync(join(archives, longName), warc('c.com'));
  const list = fileWith('list.txt', `${join(archives, 'missing.warc')}\n${archives}\n`);
  const indexes = folderWith();
  const { status, stderr } = surtkit(['index', '--input-list', list, '-o', indexes]);
  expect(status).toBe(2);
  for (const text of ['missing.warc', 'dangling.warc', 'circle.warc', 'pipe.warc', 'cut.wacz', 'UTF-8', longName])
    expect(stderr).toContain(text);
  expect(await rowsIn(indexes)).toEqual(['http://a.com/ good.warc']);
});

test('names that differ only in a leading dot have an index each', async () => {
  const files = { '.a.warc': warc('a.com'), '_a.warc': warc('b.com'), '%2Ea.warc': warc('c.com') };
  const archives = folderWith(files);
  const inputs = Object.keys(files).map((name) => join(archives, name));
  const indexes = folderWith();
  await updateIndexes(inputs, indexes);
  expect(await updateIndexes(inputs, indexes)).toMatchObject({ skipped: 3 });
  expect(await rowsIn(indexes)).toEqual(['http://a.com/ .a.warc', 'http://b.com/ _a.warc', 'http://c.com/ %2Ea.warc']);
});

test.each([
  ['y/a.warc', ['http://a.com/ a.warc', 'http://b.com/ y/a.warc']],
  ['x/a.warc', ['http://b.com/ a.warc']],
])('another archive with the name, size and time of a removed one is read, at %s', async (path, rows) => {
  const archives = folderWith({ 'x/a.warc': warc('a.com'), 'y/.next': warc('b.com') });
  for (const name of ['x/a.warc', 'y/.next']) utimesSync(join(archives, name), 1, 1);
  const indexes = folderWith();
  await updateIndexes(archives, indexes);
  rmSync(join(archives, 'x/a.warc'));
  renameSync(join(archives, 'y/.next'), join(archives, path));
  await updateIndexes(archives, indexes);
  expect(await rowsIn(indexes)).toEqual(rows);
});

test('an archive that has become empty fails, and keeps its index', async () => {
  const archives = folderWith({ 'a.warc': warc('a.com'), 'new.warc.open': '' });
  const indexes = folderWith();
  await updateIndexes(archives, indexes);
  writeFileSync(join(archives, 'a.warc'), '');
  const { failures } = await updateIndexes(archives, indexes);
  expect(failures).toMatchObject([{ file: join(archives, 'a.warc'), reason: expect.stringContaining('empty') }]);
  expect(await rowsIn(indexes)).toEqual(['http://a.com/ a.warc']);
});

test('runs that overlap give namesakes an index each', async () => {
  const hosts = ['a.com', 'b.com', 'c.com', 'd.com'];
  const indexes = folderWith();
  const runs = hosts.map((host) => start(['index', fileWith('a.warc', warc(host)), '-o', indexes]).done);
  expect((await Promise.all(runs)).map(({ status }) => status)).toEqual([0, 0, 0, 0]);
  expect((await capturesIn(indexes)).map(({ url }) => new URL(url).host)).toEqual(hosts);
});

test('how an archive is fetched is not stored, and is no reason to read it again', async () => {
  const { url } = await serveFolder(folderWith({ 'a.warc': warc('a.com') }));
  const indexes = folderWith();
  const secretFetch = (...args) => fetch(...args);
  await updateIndexes(`${url}/a.warc`, indexes, { headers: { authorization: 'secret' }, fetch: secretFetch });
  expect(readFileSync(join(indexes, '.surtkit/a.warc.cdxj.json'), 'utf8')).not.toMatch(/secret|fetch|headers/);
  expect(await updateIndexes(`${url}/a.warc`, indexes)).toMatchObject({ skipped: 1 });
});

describe('a folder with states of version 1', () => {
  const SAMPLE = join(ROOT, 'test/fixtures/released/ada288d');
  const lines = filesBelow(join(SAMPLE, 'per-archive'))
    .filter((path) => path.endsWith('.cdxj'))
    .flatMap(readLines)
    .sort();
  const linesIn = (folder) =>
    filesBelow(folder)
      .filter((path) => path.endsWith('.cdxj'))
      .flatMap(readLines)
      .sort();

  function copySample() {
    const folder = folderWith();
    cpSync(SAMPLE, folder, { recursive: true });
    return { archives: join(folder, 'archives'), indexes: join(folder, 'per-archive') };
  }

  test('is taken up after its archives have moved', async () => {
    const { archives, indexes } = copySample();
    expect(await capturesIn(indexes)).toHaveLength(lines.length);
    expect(await updateIndexes(archives, indexes)).toMatchObject({ failures: [] });
    expect(linesIn(indexes)).toEqual(lines);
    expect(await updateIndexes(archives, indexes)).toMatchObject({ skipped: 4 });
  });

  test('is taken up without reading the archives that stayed', () => {
    const { archives, indexes } = copySample();
    for (const name of readdirSync(archives)) {
      utimesSync(join(archives, name), 1, 1);
      const path = join(indexes, '.surtkit', `${name}.cdxj.json`);
      const state = JSON.parse(readFileSync(path, 'utf8'));
      const stamp = state.stamp.replace(/ \S+/, ' 1000');
      writeFileSync(path, JSON.stringify({ ...state, archive: join(archives, name), stamp }));
    }
    writeFileSync(join(indexes, 'clean.warc.gz.cdxj'), 'untouched');
    expect(surtkit(['index', archives, '-o', indexes]).status).toBe(0);
    expect(readLines(join(indexes, 'clean.warc.gz.cdxj'))).toEqual(['untouched']);
    expect(JSON.parse(readFileSync(join(indexes, '.surtkit/clean.warc.gz.cdxj.json'), 'utf8')).version).toBe(2);
  });

  test('keeps the index of an archive whose name and size another has', async () => {
    const { archives, indexes } = copySample();
    const { length } = readFileSync(join(archives, 'clean.warc.gz'));
    const other = Buffer.concat([warc('other.example'), Buffer.alloc(length, '\n')], length);
    await updateIndexes(fileWith('clean.warc.gz', other), indexes);
    expect(linesIn(indexes).filter((line) => !line.startsWith('example,other)'))).toEqual(lines);
    expect(linesIn(indexes)).toHaveLength(lines.length + 1);
  });

  test('is left alone if a later version has written to it', async () => {
    const { archives, indexes } = copySample();
    writeFileSync(join(indexes, '.surtkit/clean.warc.gz.cdxj.json'), '{"version": 3}');
    await expect(updateIndexes(archives, indexes)).rejects.toThrow(/later version/);
    expect(existsSync(join(indexes, 'clean.warc.gz.cdxj'))).toBe(true);
  });
});
