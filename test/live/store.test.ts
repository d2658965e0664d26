// A collection's store, against a plain list and against kills.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { build } from 'esbuild';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Collection } from '../../src/collection/collection.js';
import { chooseRun } from '../../src/collection/compaction.js';
import { formatCdxj, openIndex, surt } from '../../src/node.js';
import { folderWith, inByteOrder, ROOT, runs } from '../support/files.js';
import { serveFolder } from '../support/http.js';
import { line } from '../support/indexes.js';

const urlOf = (page) => `http://a.example/${page}`;
const timeOf = (second) => `2020010100000${second}`;
const linesOf = async (results) => (await results.toArray()).map(formatCdxj);

const captures = fc.record({ page: fc.nat(3), second: fc.nat(1), offset: fc.nat(1) });
/** A long line makes a batch too large for the log. */
const lineOf = ({ page, second, offset }, isLong) =>
  line(urlOf(page), timeOf(second), { offset: String(offset), filename: isLong ? 'x'.repeat(140_000) : 'a.warc' });

const STEPS = fc.oneof(
  { weight: 4, arbitrary: fc.record({ add: fc.array(captures, { maxLength: 4 }), isLong: fc.boolean() }) },
  { weight: 3, arbitrary: fc.record({ delete: captures, isOfOffset: fc.boolean() }) },
  fc.record({ alias: fc.tuple(fc.nat(3), fc.nat(3)) }),
  fc.record({ unalias: fc.nat(3) }),
  fc.constantFrom({ compact: true }, { reopen: true }),
);

/** Pages are joined by aliases whichever way those point, since each page has one target at most. */
function groupOf(page, aliases) {
  const group = new Set([page]);
  for (let round = 0; round < 4; round++) {
    for (const pair of aliases)
      if (pair.some((member) => group.has(member))) pair.forEach((member) => group.add(member));
  }
  return [...group];
}

test('a collection answers as a plain list does', async () => {
  const property = fc.asyncProperty(fc.array(STEPS, { maxLength: 14, size: 'max' }), async (steps) => {
    const folder = folderWith();
    let collection = await Collection.open(folder, { create: true, onWarning: expect.unreachable });
    const index = await openIndex(folder);
    const list = new Map();
    const aliases = new Map();
    for (const step of steps) {
      if (step.add) {
        for (const capture of step.add) list.set(lineOf(capture, step.isLong), capture);
        await collection.write({ add: step.add.map((capture) => lineOf(capture, step.isLong)) });
      } else if (step.delete) {
        const { page, second } = step.delete;
        const offset = step.isOfOffset ? step.delete.offset : undefined;
        const meant = [...list].filter(
          ([, old]) => old.page === page && old.second === second && old.offset === (offset ?? old.offset),
        );
        for (const [text] of meant) list.delete(text);
        const outcome = await collection.write({
          delete: [{ urlkey: surt(urlOf(page)), timestamp: timeOf(second), offset }],
        });
        expect(outcome.deleted).toBe(meant.length);
      } else if (step.alias) {
        aliases.set(...step.alias);
        await collection.write({ alias: [step.alias.map((page) => surt(urlOf(page)))] });
      } else if ('unalias' in step) {
        aliases.delete(step.unalias);
        await collection.write({ unalias: [surt(urlOf(step.unalias))] });
      } else if (step.compact) {
        await collection.compact();
        expect((await collection.status()).segments).toBe(Math.min(1, list.size));
      } else {
        await collection.close();
        collection = await Collection.open(folder, { onWarning: expect.unreachable });
      }
      expect(await linesOf(index.scan())).toEqual(inByteOrder([...list.keys()]));
      const group = groupOf(0, aliases);
      const ofGroup = [...list].filter(([, { page }]) => group.includes(page)).map(([text]) => text);
      expect(inByteOrder(await linesOf(index.lookup(urlOf(0), { reverse: true })))).toEqual(inByteOrder(ofGroup));
    }
    await collection.close();
    const remote = await openIndex((await serveFolder(folder)).url + '/');
    expect(await linesOf(remote.scan({ reverse: true }))).toEqual(inByteOrder([...list.keys()]).reverse());
    await index.close();
  });
  await fc.assert(property, runs(25));
});

test('a query keeps its snapshot through writes and compaction', async () => {
  const folder = folderWith();
  const collection = await Collection.open(folder, { create: true });
  const lines = inByteOrder(Array.from({ length: 5000 }, (_, page) => line(urlOf(page))));
  await collection.write({ add: lines });
  const index = await openIndex(folder);
  const results = index.scan();
  await results.first();
  await collection.write({
    add: [line(urlOf('z'))],
    delete: [{ urlkey: surt(urlOf(999)), timestamp: '20200102030405' }],
  });
  await collection.compact();
  expect(await index.lookup(urlOf('z')).toArray()).toHaveLength(1);
  expect(await linesOf(results)).toEqual(lines.slice(1));
  await collection.close();
});

test('the number of segments grows with the logarithm of the additions', () => {
  let segments = [];
  let most = 0;
  for (let i = 0; i < 10_000; i++) {
    segments.push({ kind: 'added', bytes: 1 });
    const run = chooseRun(segments, false);
    const bytes = run && segments.slice(run.start).reduce((sum, segment) => sum + segment.bytes, 0);
    if (run) segments = [...segments.slice(0, run.start), { kind: 'added', bytes }];
    most = Math.max(most, segments.length);
  }
  expect(most).toBeLessThanOrEqual(7);
});

test('a torn batch counts for nothing, and a damaged one is an error', async () => {
  const folder = folderWith();
  const collection = await Collection.open(folder, { create: true });
  const log = join(
    folder,
    readdirSync(folder).find((name) => name.endsWith('.log')),
  );
  await collection.write({ add: [line(urlOf(1))] });
  appendFileSync(log, `#batch 400 0\n+${line(urlOf(2))}\n`);
  expect(await linesOf((await openIndex(folder)).scan())).toEqual([line(urlOf(1))]);
  await collection.write({ add: [line(urlOf(3))] });
  await collection.close();
  expect(await linesOf((await openIndex(folder)).scan())).toEqual([line(urlOf(1)), line(urlOf(3))]);
  writeFileSync(log, readFileSync(log, 'utf8').replace('a.example/1', 'a.example/7'));
  await expect(openIndex(folder)).rejects.toMatchObject({ code: 'damaged', file: log });
});

/** It writes numbered batches of three lines, each of which deletes a line of the one before, and prints each number after. */
const WRITER = `import { Collection } from './src/collection/collection.js';
  const [folder, name] = process.argv.slice(2);
  const keyOf = (number, part) => 'x)/' + name + '/' + number + '/' + part;
  Collection.open(folder, { threads: 1 }).then(async (collection) => {
    for (let number = 0; ; number++) {
      const padding = 'x'.repeat(number % 4 === 3 ? 60_000 : 10);
      const add = [0, 1, 2].map((part) => keyOf(number, part) + ' 20200101000000 {"url": "' + padding + '"}');
      await collection.write({ add, delete: [{ urlkey: keyOf(number - 1, 0), timestamp: '20200101000000' }] });
      require('node:fs').writeSync(1, number + '\\n');
    }
  });`;

test('neither a kill nor a full disk loses an acknowledged batch, or leaves half of one', async () => {
  const script = join(folderWith(), 'writer.cjs');
  const define = { 'import.meta.url': '__filename' };
  await build({
    stdin: { contents: WRITER, resolveDir: ROOT },
    bundle: true,
    platform: 'node',
    outfile: script,
    define,
    logLevel: 'error',
    external: ['hyparquet*', 'undici', 'fast-csv'],
  });

  /** Returns how many batches were acknowledged. */
  async function writeUntilStopped(folder, name, { moment, isDiskFull }) {
    const limit = isDiskFull ? 1 + moment * 4 : 'unlimited';
    const child = spawn('sh', ['-c', `ulimit -f ${limit}; exec "$@"`, 'sh', process.execPath, script, folder, name]);
    const output = child.stdout.toArray();
    await Promise.race([once(child.stdout, 'readable'), once(child, 'exit')]);
    await sleep(isDiskFull ? 150 : moment);
    child.kill('SIGKILL');
    const acknowledged = (await output).join('').split('\n').length - 1;
    // A dead writer's lock goes stale only after five seconds.
    for (const lock of readdirSync(folder).filter((entry) => entry.endsWith('.lock')))
      rmSync(join(folder, lock), { recursive: true });
    return acknowledged;
  }

  const stops = fc.noBias(
    fc.record({ moment: fc.nat(120), isDiskFull: fc.constantFrom(false, false, false, false, false, true) }),
  );
  const property = fc.asyncProperty(fc.array(stops, { minLength: 5, maxLength: 5 }), async (list) => {
    const folder = folderWith();
    await (await Collection.open(folder, { create: true })).close();
    const index = await openIndex(folder);
    const acknowledged = [];
    for (const [name, stop] of list.entries()) {
      acknowledged.push(await writeUntilStopped(folder, String(name), stop));
      const keys = (await index.scan().toArray()).map(({ urlkey }) => urlkey);
      for (const [writer, count] of acknowledged.entries()) {
        const own = keys.filter((key) => key.startsWith(`x)/${writer}/`));
        const keysAfter = (batches) =>
          Array.from({ length: batches }, (_, number) =>
            (number === batches - 1 ? [0, 1, 2] : [1, 2]).map((part) => `x)/${writer}/${number}/${part}`),
          )
            .flat()
            .sort();
        expect([keysAfter(count), keysAfter(count + 1)]).toContainEqual(own);
      }
    }
    await index.close();
  });
  await fc.assert(property, { ...runs(4), endOnFailure: true });
});

test('a segment is passed over only for the keys that it lacks', async () => {
  const pages = fc.uniqueArray(fc.nat(400), { minLength: 1, maxLength: 120, size: 'max' });
  const property = fc.asyncProperty(fc.array(pages, { minLength: 2, maxLength: 4 }), async (additions) => {
    const folder = folderWith();
    const collection = await Collection.open(folder, { create: true });
    const all = [];
    for (const [age, added] of additions.entries()) {
      // One long line makes each addition a segment, and one too small to be merged into the one before.
      const padding = line(urlOf('padding'), timeOf(age), {
        filename: 'x'.repeat(270_000 * 5 ** (2 - Math.min(2, age))),
      });
      const lines = added.map((page) => line(urlOf(page), timeOf(age)));
      await collection.write({ add: [padding, ...lines] });
      all.push(...lines);
    }
    await collection.close();
    const index = await openIndex(folder);
    for (let page = 0; page <= 400; page++) {
      const expected = all.filter((text) => text.startsWith(`example,a)/${page} `));
      expect(await linesOf(index.lookup(urlOf(page)))).toEqual(expected);
    }
    await index.close();
  });
  await fc.assert(property, runs(3));
});
