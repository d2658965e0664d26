import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { surt as fullSurt } from '../../src/index.js';
import { surt } from '../../src/lite.js';
import { messyUrls } from '../../src/testing.js';
import { readJsonLines, ROOT, runs } from '../support/files.js';

test.each(['cases.jsonl', 'bulk.jsonl'])('it gives the default keys of %s', (name) => {
  const cases = readJsonLines(join(ROOT, 'corpus', name));
  expect(cases.map(({ url }) => url).map(surt)).toEqual(cases.map(({ keys }) => keys.pywb));
});

test('it agrees with the full function on messy URLs', () => {
  fc.assert(
    fc.property(messyUrls(), (url) => surt(url) === fullSurt(url)),
    runs(2000),
  );
});

test('it takes a URL object, and refuses options and other values', () => {
  expect(surt(new URL('https://www.example.com/A'))).toBe('com,example)/a');
  expect(() => surt('a.com', { dialect: 'warcio' })).toThrow(/takes no options/);
  expect(() => surt(undefined)).toThrow(/must be a string or a URL/);
});
