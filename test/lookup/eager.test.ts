import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { openIndex } from '../../src/node.js';
import { inByteOrder, runs, textOf } from '../support/files.js';
import { indexOf, line, manyLines } from '../support/indexes.js';

const LINES = [...manyLines(3000), ...manyLines(300).map((_, i) => line('http://host5.example/page/5', `${2000 + i}`))];
const PARTS = [0, 1, 2].map((part) => inByteOrder(LINES.filter((_, i) => i % 3 === part)));

async function opened(locations) {
  const index = await openIndex(locations);
  onTestFinished(() => index.close());
  return index;
}

test('a lookup in joined local files gives its first lines without a promise', async () => {
  const index = await opened(PARTS.map((lines) => indexOf(lines)));
  expect(index.lookup('http://host0.example/page/0').nextLines()).toMatchObject([{ text: LINES[0] }]);
});

test('sources that answer at once, alone or beside others, give what awaited sources give', async () => {
  const files = PARTS.map((lines) => indexOf(lines));
  const blobs = PARTS.map((lines) => new Blob([textOf(lines)]));
  const awaited = await opened(blobs);
  const others = [await opened(files), await opened([files[0], blobs[1], files[2]])];
  const urls = fc.oneof(
    fc.nat(3100).map((i) => `http://host${(i * 7919) % 997}.example/page/${i}`),
    fc.constantFrom('host5.example/page/5', 'host5.example/page/5/', 'host5.example/*'),
  );
  const queries = fc.record(
    { reverse: fc.boolean(), limit: fc.nat(200), from: fc.constant('2010') },
    { requiredKeys: [] },
  );
  const property = fc.asyncProperty(urls, queries, async (url, query) => {
    const expected = await awaited.lookup(url, query).toArray();
    for (const index of others) expect(await index.lookup(url, query).toArray()).toEqual(expected);
  });
  await fc.assert(property, runs(100));
});
