import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { Pass } from '../../src/jobs/pass/pass.js';
import { openIndex } from '../../src/node.js';
import { folderWith } from '../support/files.js';

const numbers = Array.from({ length: 100_000 }, (_, i) => 100_000 + i);
const isMissing = (number) => number % 97 === 0;
const lineOf = (number) =>
  `com,a)/${number} 20200102030405 {"url": "http://a.com/${number}", "status": "${isMissing(number) ? 404 : 200}"}\n`;
const lines = numbers.map(lineOf);
const expected = numbers.filter(isMissing).map((number) => `http://a.com/${number}`);
const path = join(folderWith(), 'index.cdxj');

async function urlsIn(stored, ask) {
  writeFileSync(path, stored.join(''));
  const damage = [];
  const index = await openIndex(path, { onDamage: ({ cause }) => damage.push(cause) });
  try {
    return { urls: (await ask(index).toArray()).map(({ url }) => url), damage };
  } finally {
    await index.close();
  }
}

const filter = 'status=404';

test('a long filtered scan goes on with a pass, and gives each capture once', async () => {
  const run = vi.spyOn(Pass.prototype, 'run');
  expect(await urlsIn(lines, (index) => index.scan({ filter }))).toEqual({ urls: expected, damage: [] });
  expect((await urlsIn(lines, (index) => index.lookup('*.a.com', { filter }))).urls).toEqual(expected);
  expect(run).toHaveBeenCalledTimes(2);
  expect((await urlsIn(lines, (index) => index.scan({ filter, reverse: true }))).urls).toEqual(expected.toReversed());
  expect((await urlsIn(lines, (index) => index.scan({ filter, limit: 999 }))).urls).toEqual(expected.slice(0, 999));
});

test.each([5, 90_001])('a line that is cut at place %i of a long scan is reported once', async (place) => {
  const stored = lines.with(place, `${lines[place].slice(0, 50)}\n`);
  const damage = ['malformed index line'];
  expect(await urlsIn(stored, (index) => index.scan({ filter }))).toEqual({ urls: expected, damage });
});
