import { spawnSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test, vi } from 'vitest';
import { mergeIndexes, openIndex, writeCaptures } from '../../src/node.js';
import { FREEZE_DRY, gzipped, pages } from '../support/archives.js';
import { CLI, folderWith, inByteOrder, linesOf, readLines, start, surtkit, textOf } from '../support/files.js';
import { indexOf, manyLines } from '../support/indexes.js';

const archive = gzipped(pages(300));
const stateOf = (folder) =>
  Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'latin1')]));

describe('the old index stays, and nothing is left behind', () => {
  const prepare = () =>
    folderWith({ 'a.warc.gz': archive, 'index.cdxj': 'old\n', 'old.bin': archive, 'page.html': FREEZE_DRY });

  test.each([
    [
      'an input is missing',
      ['a.warc.gz', 'absent.warc', '-o', 'index.cdxj'],
      /^surtkit: absent.warc: no such file or directory\n$/,
    ],
    ['the output is an archive', ['a.warc.gz', '-o', 'old.bin'], /is an archive/],
    ['the output is a saved page', ['a.warc.gz', '-o', 'page.html'], /is an archive/],
    ['the report is an archive', ['a.warc.gz', '--report', 'a.warc.gz'], /is an archive/],
    ['the data file is an archive', ['a.warc.gz', '-c', 'old.bin', '-o', 'index.cdxj'], /is an archive/],
  ])('when %s', (_, args, message) => {
    const cwd = prepare();
    const before = stateOf(cwd);
    expect(surtkit(['index', ...args], { cwd })).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
    expect(stateOf(cwd)).toEqual(before);
  });

  test.skipIf(process.platform === 'win32').each(['cdxj', 'zipnum'])('when there is no room for %s', (format) => {
    const cwd = prepare();
    const before = stateOf(cwd);
    const script = `trap '' XFSZ; ulimit -f 4; exec "$@"`;
    const { status, stderr } = spawnSync(
      'sh',
      ['-c', script, 'sh', process.execPath, CLI, 'index', 'a.warc.gz', '-o', 'index.cdxj', '--format', format],
      { cwd, encoding: 'utf8' },
    );
    expect([status, stderr]).toEqual([2, expect.stringContaining('file too large')]);
    expect(stateOf(cwd)).toEqual(before);
  });

  test.skipIf(process.platform === 'win32').each(['SIGINT', 'SIGTERM', 'SIGKILL'])('after %s', async (signal) => {
    const cwd = prepare();
    const before = stateOf(cwd);
    const { child, done } = start(['index', 'a.warc.gz', '-', '--no-sort', '-o', 'index.cdxj'], { cwd });
    await vi.waitFor(() => expect(readdirSync(cwd).join()).toContain('.tmp'), 20_000);
    child.kill(signal);
    await done;
    if (signal === 'SIGKILL') {
      expect(readFileSync(join(cwd, 'index.cdxj'), 'utf8')).toBe('old\n');
      // The next run takes the lock over, and removes the temporary file.
      before['index.cdxj'] = textOf(manyLines(1));
      expect(surtkit(['merge', '-', '-o', 'index.cdxj'], { cwd, input: before['index.cdxj'] }).status).toBe(0);
    }
    expect(stateOf(cwd)).toEqual(before);
  });
});

test.skipIf(process.platform === 'win32')('a replaced file keeps its mode and its links', async () => {
  const folder = folderWith({ 'real.cdxj': 'old' });
  chmodSync(join(folder, 'real.cdxj'), 0o640);
  symlinkSync('real.cdxj', join(folder, 'link.cdxj'));
  await writeCaptures([{ urlkey: 'a)/', timestamp: '2020', url: 'a' }], join(folder, 'link.cdxj'));
  expect([readLines(join(folder, 'real.cdxj')), statSync(join(folder, 'real.cdxj')).mode & 0o777]).toEqual([
    ['a)/ 2020 {"url": "a"}'],
    0o640,
  ]);
});

describe('ZipNum', () => {
  test("has pywb's layout: the summary leads through the .loc to blocks that start as it says", async () => {
    const [folder, lines] = [folderWith(), inByteOrder(manyLines(1000))];
    await mergeIndexes(indexOf(lines), join(folder, 'a.idx'), { linesPerBlock: 100, shardSize: 3000 });
    const locations = Object.fromEntries(readLines(join(folder, 'a.loc')).map((row) => row.split('\t')));
    const blocks = readLines(join(folder, 'a.idx')).map((row, i) => {
      const [position, part, offset, length, number] = row.split('\t');
      expect([position, number]).toEqual([lines[100 * i].split(' {')[0], String(i + 1)]);
      return gunzipSync(readFileSync(join(folder, locations[part])).subarray(+offset, +offset + +length));
    });
    expect([Object.keys(locations).length > 1, blocks.join('')]).toEqual([true, textOf(lines)]);
  });

  test("-c and -l write cdxj-indexer's layout", () => {
    const cwd = folderWith({ 'a.warc.gz': archive });
    const summary = linesOf(surtkit(['index', 'a.warc.gz', '-s', '-c', 'data.cdx.gz', '-l', '100'], { cwd }).stdout);
    expect(summary).toEqual([
      '!meta 0 {"format": "cdxj-gzip-1.0", "filename": "data.cdx.gz"}',
      ...Array(3).fill(expect.stringMatching(/^\S+ \d{14} \{"offset": \d+, "length": \d+\}$/)),
    ]);
    expect(gunzipSync(readFileSync(join(cwd, 'data.cdx.gz'))).toString()).toBe(
      surtkit(['index', 'a.warc.gz'], { cwd }).stdout,
    );
    expect(readdirSync(cwd)).toEqual(['a.warc.gz', 'data.cdx.gz']);
  });

  test.each([[{ shardSize: 2000 }], [{ format: 'zipnum-meta', shardSize: 2000 }], [{ dataFile: 'data.cdx.gz' }]])(
    'a reader never meets a mix while it is replaced: %j',
    async (layout) => {
      const folder = folderWith();
      const summary = join(folder, 'a.idx');
      const options = { ...layout, dataFile: layout.dataFile && join(folder, layout.dataFile), linesPerBlock: 50 };
      const versions = [indexOf(manyLines(300)), indexOf(manyLines(500))];
      await mergeIndexes(versions[0], summary, options);
      const fileCount = readdirSync(folder).length;
      let isDone = false;
      const replacing = (async () => {
        for (let i = 1; i <= 20; i++) await mergeIndexes(versions[i % 2], summary, options);
      })().finally(() => (isDone = true));
      while (!isDone) {
        const index = await openIndex(summary);
        await new Promise((resume) => setTimeout(resume, 3));
        expect([300, 500]).toContain((await index.scan().toArray()).length);
        await index.close();
      }
      await replacing;
      expect(readdirSync(folder)).toHaveLength(fileCount);
    },
  );
});
