import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { mergeIndexes, openIndex, readCapture, writeIndex } from '../src/node.js';
import { linesOf, readLines, ROOT, written } from './support/files.js';
import { fieldsOf } from './support/indexes.js';

// Each folder holds what one released version stored, and the archives that it was made from.
const RELEASES = join(ROOT, 'test/fixtures/released');
const SEARCHABLE = [
  'index.cdxj',
  'index.cdx',
  'index.cdx9',
  'zipnum/index.idx',
  'zipnum-meta/index.idx',
  'per-archive',
];
const OTHERS = ['index.cdxj.gz', 'index.jsonl', 'index.csv', 'index.parquet'];

/** What every format stores of a capture. */
function essence({ urlkey, timestamp, url, mime, status, digest, offset, filename }) {
  return [urlkey, timestamp, url, mime, status, digest?.replace('sha1:', ''), offset, filename].join(' ');
}

describe.each(readdirSync(RELEASES))('what release %s stored', (release) => {
  const stored = (name) => join(RELEASES, release, name);
  const archives = stored('archives');
  const capturesOf = (name) => readLines(stored(name)).map(fieldsOf);

  test('is all tested here', () => {
    const tested = [...SEARCHABLE, ...OTHERS, 'post-append.cdxj', 'archives'].map((name) => name.split('/')[0]);
    expect(readdirSync(stored('')).sort()).toEqual(tested.sort());
  });

  test.each([...SEARCHABLE, ...OTHERS])('gives every capture of %s to a merge', async (name) => {
    const text = await written((stream) =>
      mergeIndexes(stored(name), stream, { format: 'cdxj', onDamage: expect.fail }),
    );
    expect(linesOf(text).map(fieldsOf).map(essence)).toEqual(capturesOf('index.cdxj').map(essence));
  });

  test.each([...SEARCHABLE, 'post-append.cdxj'])('leads from %s to every record', async (name) => {
    const expected = capturesOf(name === 'post-append.cdxj' ? name : 'index.cdxj');
    const index = await openIndex(stored(name), { onDamage: expect.fail });
    const captures = await index.scan().toArray();
    expect(captures.map(essence)).toEqual(expected.map(essence));
    for (const capture of captures) {
      const match = capture.extra?.method ? 'prefix' : 'exact';
      expect(await index.lookup(capture.url, { match }).toArray()).toContainEqual(capture);
      if (capture.status !== 304) expect((await readCapture(capture, { index, archives })).warcDate).toBeTruthy();
    }
    await index.close();
  });

  test.each([
    ['index.cdxj', {}],
    ['index.cdx', { format: 'cdx' }],
    ['index.cdx9', { format: 'cdx9' }],
    ['index.jsonl', { format: 'json' }],
    ['index.csv', { format: 'csv' }],
    ['post-append.cdxj', { postAppend: true }],
  ])('is what indexing writes today: %s', async (name, options) => {
    expect(await written((stream) => writeIndex(archives, stream, options))).toBe(readFileSync(stored(name), 'utf8'));
  });
});
