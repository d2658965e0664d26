import { expect, test } from 'vitest';
import { RecentCache } from '../../src/core/recent-cache.js';

test('the oldest unread values go until a new one fits, and one that can never fit evicts nothing', () => {
  const cache = new RecentCache({ maxSize: 6, sizeOf: (value) => value.length });
  for (const key of ['a', 'b', 'c']) cache.set(key, 'xx');
  cache.get('a');
  cache.set('d', 'xxx');
  cache.set('e', 'xxxxxxx');
  expect([...'abcde'].filter((key) => cache.has(key))).toEqual(['a', 'd']);
});

test('a value is gone after its lifetime', () => {
  const cache = new RecentCache({ maxSize: 2, lifetime: -1 });
  cache.set('old', 1);
  cache.set('new', 2, 3_600_000);
  expect([cache.get('old'), cache.get('new')]).toEqual([undefined, 2]);
});
