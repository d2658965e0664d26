import { readdirSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Sorter } from '../../src/sort/sorter.js';
import { SpilledRuns } from '../../src/sort/spilled-runs.js';
import { bytesSource } from '../../src/core/byte-source.js';
import { Pool } from '../../src/node/threads/pool.js';
import { folderWith, runs } from '../support/files.js';

const toBytes = (lines) => Buffer.from(lines.map((line) => `${line}\n`).join(''), 'latin1');
// For strings of bytes, the default order is byte order.
const sorted = (lines) => [...new Set(lines)].sort();

async function sort(lines, presorted, options, threads = 1) {
  const pool = new Pool(threads);
  const sorter = new Sorter(pool, options);
  for (const run of presorted) sorter.addRun(bytesSource(toBytes(sorted(run)), 'run'));
  let text = '';
  for await (const chunk of sorter.sort([toBytes(lines)])) text += Buffer.from(chunk).toString('latin1');
  await pool.close();
  return text;
}

test('any lines come out in byte order, once each, in any memory', async () => {
  const line = fc.string({ unit: fc.constantFrom('a', 'b', '\0', '\t', '\x0b', '\xff', 'aaaaaaa'), maxLength: 9 });
  const lines = fc.array(line, { maxLength: 900, size: 'max' });
  const tempDir = folderWith();
  const property = fc.asyncProperty(
    lines,
    fc.array(lines, { maxLength: 3 }),
    fc.constantFrom(1024, 9000, 1e6),
    fc.boolean(),
    async (unsorted, presorted, memory, isAscending) => {
      expect(await sort(isAscending ? unsorted.toSorted() : unsorted, presorted, { memory, tempDir })).toBe(
        toBytes(sorted([...unsorted, ...presorted.flat()])).toString('latin1'),
      );
    },
  );
  await fc.assert(property, runs(150));
  expect(readdirSync(tempDir)).toEqual([]);
});

test('a spilled run comes back whole, however it is written and read', async () => {
  const run = fc.record({ chunks: fc.array(fc.uint8Array({ maxLength: 40 }), { maxLength: 4 }), slack: fc.nat(50) });
  const folder = folderWith();
  const property = fc.asyncProperty(fc.array(run), fc.integer({ min: 1, max: 60 }), async (given, step) => {
    const spill = new SpilledRuns(folder);
    const expected = given.map(({ chunks }) => Buffer.concat(chunks));
    const sources = [];
    for (const [i, { chunks, slack }] of given.entries())
      sources.push(await spill.add(chunks, expected[i].length + slack));
    const pieces = given.map(() => []);
    for (let offset = 0; offset < 160; offset += step) {
      for (const [i, source] of sources.entries()) pieces[i].push(await source.read(offset, step));
    }
    await spill.close();
    expect(pieces.map((ofRun) => Buffer.concat(ofRun))).toEqual(expected);
  });
  await fc.assert(property, runs(40));
});

test('lines that agree for a megabyte are told apart', async () => {
  const lines = ['c', 'a', '', 'b', 'a', 'ab'].map((end) => 'x'.repeat(1 << 20) + end);
  expect((await sort(lines, [lines.slice(0, 3)], { memory: 1 << 20 }, 2)) === toBytes(sorted(lines)).toString()).toBe(
    true,
  );
});
