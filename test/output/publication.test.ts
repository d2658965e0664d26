import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { mergeIndexes, writeCaptures, writeIndex } from '../../src/node.js';
import { gzipped, noise, pages, record } from '../support/archives.js';
import { CLI, folderWith, inByteOrder, linesOf, readLines, runs, start, surtkit, textOf } from '../support/files.js';
import { indexOf, line, manyLines } from '../support/indexes.js';
import { contentOf, zipNumText } from '../support/outputs.js';

const onLinux = test.skipIf(process.platform !== 'linux');
const rounds = runs(7).numRuns;
const old = textOf(inByteOrder(manyLines(5)));

/** Runs a line of shell in which `surtkit` is the command. */
function shell(script, cwd) {
  const prelude = `surtkit() { "${process.execPath}" "${CLI}" "$@"; }`;
  return spawnSync('sh', ['-c', `${prelude}\n${script}`], { cwd, encoding: 'utf8' });
}

describe('a failed write is never silent', () => {
  const archive = (i) => gzipped([...pages(30), record({ body: noise(1_500_000, i) })], 1);
  const names = ['0', '1', '2', '3', '4', '5'].map((i) => `${i}.warc.gz`);
  const cwd = folderWith({
    ...Object.fromEntries(names.map((name) => [name, archive(name)])),
    'cut.warc.gz': archive(6).subarray(0, 9000),
    'many.cdxj': textOf(manyLines(60_000)),
  });

  onLinux.each([
    ['index', ['index', ...names], /no space left/],
    ['index --strict', ['index', 'cut.warc.gz', ...names, '--strict'], /cut short/],
    ['rekey', ['rekey', 'many.cdxj', '--dialect', 'warcio'], /no space left/],
  ])('%s on a full disk, with replies of workers still under way', (_, args, message) => {
    for (let round = 0; round < rounds; round++) {
      const result = surtkit([...args, '-o', '/dev/full'], { cwd });
      expect(result).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
    }
  });

  onLinux('when the last write to a redirected stdout falls short', () => {
    const result = shell('ulimit -f 1; surtkit index 0.warc.gz > out', cwd);
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining('file too large') });
  });

  test('when a stream is closed in the middle of a write', async () => {
    const stream = new Writable({ write: () => stream.destroy() });
    await expect(mergeIndexes(indexOf(manyLines(5)), stream)).rejects.toThrow(/closed/);
  });

  test.each([
    [
      'an exception that nothing catches',
      "require('fs').write = () => setImmediate(() => { throw new Error('stray'); })",
      /stray/,
    ],
    ['a promise that never settles', "require('fs').write = () => {}", /stopped before it was done/],
  ])('nor is %s', async (_, script, message) => {
    const cwd = folderWith({ 'fault.cjs': script, 'in.cdxj': old });
    const env = { ...process.env, NODE_OPTIONS: '--require ./fault.cjs' };
    const { done } = start(['merge', 'in.cdxj', '-o', 'out.cdxj'], { cwd, env });
    expect(await done).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
    expect(fs.readdirSync(cwd)).toEqual(['fault.cjs', 'in.cdxj']);
  });
});

describe('two writers at once', () => {
  const together = async (cwd, ...commands) => {
    const results = await Promise.all(commands.map((command) => start(command.split(' '), { cwd }).done));
    expect(results).toMatchObject(commands.map(() => ({ status: 0 })));
  };
  const archives = { 'x.warc.gz': gzipped(pages(300, 'x.example')), 'y.warc.gz': gzipped(pages(300, 'y.example')) };

  test('leave one whole ZipNum', async () => {
    for (let round = 0; round < rounds; round++) {
      const cwd = folderWith(archives);
      await together(cwd, 'index x.warc.gz -o i.idx', 'index y.warc.gz -o i.idx');
      const hosts = linesOf(zipNumText(join(cwd, 'i.idx'))).map((text) => text.split(')')[0]);
      expect([hosts.length, new Set(hosts).size, fs.readdirSync(cwd).length]).toEqual([300, 1, 5]);
    }
  });

  test.each(['i.cdxj', 'i.idx'])('that merge into %s lose no update', async (name) => {
    const added = ['a', 'b', 'c'].map((host) => line(`http://${host}.example/`));
    for (let round = 0; round < rounds / 2; round++) {
      const cwd = folderWith(Object.fromEntries(added.map((text, i) => [`${i}.cdxj`, textOf([text])])));
      await mergeIndexes(indexOf(manyLines(2000)), join(cwd, name));
      await together(cwd, ...added.map((_, i) => `merge ${name} ${i}.cdxj -o ${name}`));
      expect(contentOf(join(cwd, name))).toBe(textOf(inByteOrder([...manyLines(2000), ...added])));
    }
  });

  test('that update a folder give each of two archives with one name its own index', async () => {
    for (let round = 0; round < rounds / 2; round++) {
      const cwd = folderWith({ 'x/a.warc.gz': archives['x.warc.gz'], 'y/a.warc.gz': archives['y.warc.gz'] });
      await together(cwd, 'index x -o out/', 'index y -o out/');
      expect(linesOf(surtkit(['lookup', 'out', '*'], { cwd }).stdout)).toHaveLength(600);
    }
  });

  test('a writer that waits says so, and can be stopped', async () => {
    const cwd = folderWith({ 'a.cdxj': old });
    const holder = start(['merge', '-', '-o', 'i.cdxj'], { cwd });
    await vi.waitFor(() => expect(fs.readdirSync(cwd).join()).toContain('.lock'), 20_000);
    const stopping = new AbortController();
    const options = { signal: stopping.signal, onWarning: (text) => stopping.abort(new Error(text)) };
    await expect(mergeIndexes(join(cwd, 'a.cdxj'), join(cwd, 'i.cdxj'), options)).rejects.toThrow(
      /waiting for another/,
    );
    holder.child.stdin.end(old);
    expect((await holder.done).status).toBe(0);
  });

  onLinux('one that was suspended until it lost the lock replaces nothing', async () => {
    const cwd = folderWith({ 'i.cdxj': old });
    const sleeper = start(['merge', 'i.cdxj', '-', '-o', 'i.cdxj'], { cwd });
    onTestFinished(() => void sleeper.child.kill('SIGKILL'));
    const hasInput = () => shell(`ls -l /proc/${sleeper.child.pid}/fd`).stdout.includes('i.cdxj');
    await vi.waitFor(() => expect(hasInput()).toBe(true), 20_000);
    sleeper.child.kill('SIGSTOP');
    const update = textOf([line('http://z.example/')]);
    expect(surtkit(['merge', 'i.cdxj', '-', '-o', 'i.cdxj'], { cwd, input: update }).status).toBe(0);
    sleeper.child.kill('SIGCONT');
    sleeper.child.stdin.end(textOf([line('http://late.example/')]));
    expect(await sleeper.done).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('another writer took over'),
    });
    expect(contentOf(join(cwd, 'i.cdxj'))).toBe(old + update);
  });
});

describe('replacing a ZipNum', () => {
  const prepare = async () => {
    const cwd = folderWith({ 'new.cdxj': textOf([line('http://new.example/')]) });
    await mergeIndexes(indexOf(manyLines(5)), join(cwd, 'index.idx'));
    return cwd;
  };

  test.each(['renameSync', 'copyFileSync'])('spares the shards of a summary that %s put aside', async (method) => {
    const cwd = await prepare();
    for (const extension of ['idx', 'loc']) fs[method](join(cwd, `index.${extension}`), join(cwd, `old.${extension}`));
    await mergeIndexes(join(cwd, 'new.cdxj'), join(cwd, 'index.idx'));
    expect(zipNumText(join(cwd, 'old.idx'))).toBe(old);
    await mergeIndexes(join(cwd, 'new.cdxj'), join(cwd, 'old.idx'));
    expect(fs.readdirSync(cwd).filter((name) => name.endsWith('.gz'))).toHaveLength(2);
  });

  onLinux(
    'closes its inputs before it renames, and syncs the folder between steps that depend on each other',
    async () => {
      const cwd = await prepare();
      const steps = [];
      const openShards = () =>
        fs
          .readdirSync('/proc/self/fd')
          .filter((fd) => fs.existsSync(`/proc/self/fd/${fd}`))
          .map((fd) => fs.readlinkSync(`/proc/self/fd/${fd}`))
          .filter((path) => path.startsWith(cwd) && /\.(?:gz|idx|loc|cdxj)$/.test(path));
      for (const method of ['renameSync', 'fsyncSync', 'rmSync']) {
        const original = fs.default[method];
        vi.spyOn(fs.default, method).mockImplementation((...args) => {
          const path = args.findLast((arg) => typeof arg === 'string') ?? '.folder';
          steps.push(`${method} ${path.split('.').at(-1)}`, ...openShards());
          return original(...args);
        });
      }
      syncBuiltinESMExports();
      onTestFinished(() => {
        vi.restoreAllMocks();
        syncBuiltinESMExports();
      });
      await mergeIndexes([join(cwd, 'index.idx'), join(cwd, 'new.cdxj')], join(cwd, 'index.idx'));
      const sync = 'fsyncSync folder';
      expect(steps).toEqual([
        'renameSync gz',
        'renameSync loc',
        sync,
        'renameSync idx',
        sync,
        'renameSync loc',
        sync,
        'rmSync gz',
      ]);
    },
  );

  test.skipIf(process.getuid?.() !== 0).each(['i.cdxj', 'i.idx'])(
    'as root keeps the owner and mode of %s',
    async (name) => {
      const folder = folderWith();
      await mergeIndexes(indexOf(manyLines(5)), join(folder, name));
      shell('chown 1234:5678 *; chmod 640 *', folder);
      await mergeIndexes(indexOf(manyLines(9)), join(folder, name));
      for (const file of fs.readdirSync(folder))
        expect(fs.statSync(join(folder, file))).toMatchObject({ uid: 1234, gid: 5678, mode: 0o100640 });
    },
  );
});

describe('empty input', () => {
  const emptyFiles = { 'empty.cdxj': '', 'empty.warc': '', 'legend.cdx': ' CDX N b a m s k r M S V g\n' };

  test.each([
    ['merge -', '', /ended before its first byte/],
    ['rekey - --dialect pywb', '', /ended before its first byte/],
    ['merge -', gzipSync(''), /holds no capture/],
    ['index -', gzipSync(''), /holds no capture/],
    ['merge empty.cdxj legend.cdx', '', /holds no capture/],
    ['index empty.warc', '', /holds no capture/],
  ])('does not replace an index: %s', async (command, input, message) => {
    for (const name of ['i.cdxj', 'i.idx']) {
      const cwd = folderWith(emptyFiles);
      await mergeIndexes(indexOf(manyLines(5)), join(cwd, name));
      const result = surtkit([...command.split(' '), '-o', name], { cwd, input });
      expect(result).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
      expect(contentOf(join(cwd, name))).toBe(old);
    }
  });

  test.each(['i.cdx', 'i.cdxj.gz', 'i.idx'])('makes a new %s, and may do so again', async (name) => {
    const cwd = folderWith(emptyFiles);
    for (const run of [1, 2])
      expect(await writeIndex(join(cwd, 'empty.warc'), join(cwd, name)), `run ${run}`).toMatchObject({ captures: 0 });
  });

  test('is not the same as dropping every line', async () => {
    const path = indexOf(manyLines(5));
    await mergeIndexes(path, path, { dropArchives: ['a.warc.gz'] });
    expect(contentOf(path)).toBe('');
  });

  test('gives valid gzip', async () => {
    const path = join(folderWith(), 'x.cdxj.gz');
    await writeCaptures([], path);
    expect([fs.statSync(path).size > 0, gunzipSync(fs.readFileSync(path)).length]).toEqual([true, 0]);
  });
});

onLinux.each(['/dev/stdout >>', '/dev/fd/1 >>', '/dev/stderr 2>>', '/proc/self/fd/5 5>>', 'link >>'])(
  '-o %s appends',
  (output) => {
    const cwd = folderWith({ 'i.cdxj': old, all: 'first\n' });
    fs.symlinkSync('/dev/stdout', join(cwd, 'link'));
    expect(shell(`surtkit merge i.cdxj -o ${output} all`, cwd).status).toBe(0);
    expect(contentOf(join(cwd, 'all'))).toBe(`first\n${old}`);
  },
);

onLinux('a report on stderr follows what a log holds, and /dev/stdout may be a socket', () => {
  const cwd = folderWith({ 'a.warc': record(), log: 'first\n' });
  const { stdout } = shell('surtkit index a.warc -o /dev/stdout --report /dev/stderr 2>> log', cwd);
  expect([linesOf(stdout).length, readLines(join(cwd, 'log'))]).toEqual([1, ['first', '[]']]);
});

describe('a name that says WARC or WACZ', () => {
  const cwd = folderWith({ 'a.warc': record() });
  surtkit(['index', 'a.warc', '-o', 'i.cdxj'], { cwd });
  const commands = [
    'index a.warc -o',
    'index a.warc -o j.idx -c',
    'lookup i.cdxj example.com -o',
    'merge i.cdxj --format cdxj -o',
  ];

  test.each(commands)('gets no index lines from %s', (command) => {
    const writesPackages = command === 'index a.warc -o';
    for (const name of writesPackages ? ['x.warc', 'x.WARC.gz'] : ['x.warc', 'x.WARC.gz', 'x.wacz']) {
      const result = surtkit([...command.split(' '), name], { cwd });
      expect(result).toMatchObject({ status: 2, stderr: expect.stringMatching(/named like an archive.*`surtkit \w+/) });
    }
    expect(fs.readdirSync(cwd)).toEqual(['a.warc', 'i.cdxj']);
  });

  test('may get a record', () => {
    const path = join(folderWith(), 'one.warc.gz');
    expect(surtkit(['get', 'i.cdxj', 'example.com', '--raw', '-o', path], { cwd }).status).toBe(0);
    expect(contentOf(path)).toBe(record().toString());
  });
});

test.each(['-o', '--report'])('a list of inputs is not overwritten by %s', (option) => {
  const cwd = folderWith({ 'a.warc': record(), 'l.txt': 'a.warc\n' });
  const result = surtkit(['index', '--input-list', 'l.txt', option, './l.txt'], { cwd });
  expect([result.status, contentOf(join(cwd, 'l.txt'))]).toEqual([2, 'a.warc\n']);
});
