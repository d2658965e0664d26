import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { openIndex } from '../../src/node.js';
import { fileWith, linesOf, surtkit, textOf } from '../support/files.js';
import { indexOf, line } from '../support/indexes.js';
import { serving } from '../support/server.js';

describe('one hash, however it is written,', () => {
  // The SHA-1 of no bytes.
  const BASE32 = '3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ';
  const HEX = createHash('sha1').digest('hex');
  const SPELLINGS = [BASE32, `sha1:${BASE32}`, HEX, `sha1:${HEX}`];
  const digests = [...SPELLINGS, 'sha1:OTHER', undefined];
  const path = indexOf(digests.map((digest, i) => line('http://a.com/', `202${i}0101000000`, { digest })));
  const yearsIn = (text) => linesOf(text).map((row) => Number(row.split(' ')[1][3]));

  test.each(SPELLINGS)('is found as %s', async (digest) => {
    const index = await openIndex(path);
    const { get } = await serving(path);
    const found = await index.lookup('a.com', { filter: { field: 'digest', value: digest } }).toArray();
    await index.close();
    expect(found.map((capture) => capture.digest)).toEqual(SPELLINGS);
    expect(yearsIn(surtkit(['lookup', path, 'a.com', '--filter', `digest!=${digest}`]).stdout)).toEqual([4, 5]);
    for (const query of ['/cdx?filter==', '/cdx?filter=', '/cdx/search/cdx?filter='])
      expect(yearsIn((await get(`${query}digest:${digest}&url=a.com`)).body)).toEqual([0, 1, 2, 3]);
  });

  test('is collapsed', async () => {
    const { get } = await serving(path);
    expect(yearsIn(surtkit(['lookup', path, 'a.com', '--collapse', 'digest']).stdout)).toEqual([0, 4, 5]);
    for (const api of ['/cdx', '/cdx/search/cdx'])
      expect(yearsIn((await get(`${api}?url=a.com&collapse=digest`)).body)).toEqual([0, 4, 5]);
  });
});

// A search of the URL's captures for each revisit would far outlast the test's time limit.
test('revisits of one URL with 70,000 digests get their originals', async () => {
  const count = 70_000;
  const originalOf = (revisit) => (revisit * 7919) % (count + 100);
  const lines = [];
  for (let i = 0; i < count; i++) {
    lines.push(line('http://a.com/', '20200101000000', { digest: `sha1:D${i}`, offset: String(i) }, 'com,a)/'));
    const fields = { mime: 'warc/revisit', digest: `D${originalOf(i)}`, offset: String(i) };
    lines.push(line(`http://a.com/#${i}`, '20210101000000', fields, 'com,a)/'));
  }
  const index = await openIndex(fileWith('a.cdxj', textOf(lines.sort())));
  const revisits = await index.lookup('a.com', { from: '2021', resolveRevisits: true }).toArray();
  await index.close();
  const expected = ({ offset }) => (originalOf(offset) < count ? String(originalOf(offset)) : undefined);
  expect(revisits).toHaveLength(count);
  expect(revisits.filter((revisit) => revisit.extra['orig.offset'] !== expected(revisit))).toEqual([]);
});
