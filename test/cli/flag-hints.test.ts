import { Command } from 'commander';
import { expect, test } from 'vitest';
import { withFlagHint } from '../../src/cli/flag-hints.js';
import { SurtkitError } from '../../src/core/errors.js';
import { readUrlList } from '../../src/node.js';
import { fileWith, surtkit } from '../support/files.js';

const command = new Command().option('--shards-at <folder>').option('-l, --lines <n>');

test.each([
  ['shardsAt', 'failed; see --shards-at'],
  ['linesPerBlock', 'failed; see --lines'],
  ['archives', 'failed'],
  [undefined, 'failed'],
])('an error about the option %s points only to a flag that the command has', (option, message) => {
  expect(withFlagHint(new SurtkitError('bad-option', 'failed', { option }), command)).toBe(message);
});

test('the library names an option, and the command its flag', async () => {
  const list = fileWith('links.csv', 'from,to\nhttp://a.com/,http://b.com/\n');
  await expect(readUrlList(list).next()).rejects.toMatchObject({
    option: 'column',
    reason: expect.not.stringContaining('--'),
  });
  expect(surtkit(['filter-urls', list])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/several columns hold URLs .*; see --column\n$/),
  });
});
