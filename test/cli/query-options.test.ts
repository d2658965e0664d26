import { expect, test } from 'vitest';
import { fileWith, linesOf, surtkit, textOf } from '../support/files.js';
import { indexOf, line } from '../support/indexes.js';

const index = indexOf([line('http://a.com/')]);

test.each([
  ['lookup INDEX a.com --column url', '--column'],
  ['lookup INDEX --show-cursor', '--show-cursor'],
  ['lookup INDEX --one-per-url --fields url', '--fields'],
  ['lookup INDEX a.com --one-per-url --limit 2', '--limit'],
  ['lookup INDEX a.com --archives .', '--archives'],
  ['lookup INDEX a.com --closest 2020 --reverse', '--reverse'],
  ['lookup INDEX a.com --body x --body-file INDEX', '--body-file'],
  ['lookup INDEX a.com --content-type text/plain', '--content-type'],
  ['lookup INDEX a.com --method GET --body x', 'body of a GET request'],
  ['lookup INDEX a.com --collapse timestamp:x', 'timestamp:x'],
  ['lookup INDEX a.com --filter 4=200', 'by its name'],
  ['stats INDEX --match host', '--match'],
  ['stats INDEX --format json --top 3', '--top'],
  ['sample INDEX --method POST', '--method'],
  ['sample INDEX --dialect pywb', '--dialect'],
  ['filter-urls --also INDEX', '--also'],
  ['filter-urls --dialect pywb', '--dialect'],
  ['filter-urls --missing-from INDEX --limit 1', '--limit'],
  ['filter-urls --missing-from INDEX --since 2020 --from 2021', '--from'],
])('%s is refused, since a part of it would have no effect', (command, named) => {
  const args = command.split(' ').map((word) => (word === 'INDEX' ? index : word));
  expect(surtkit(args, { input: 'http://a.com/\n' })).toEqual({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining(named),
  });
});

test('--closest gives more rows than a call can have arguments', () => {
  const lines = Array.from({ length: 140_000 }, (_, i) => `com,a)/${1e6 + i} ${i < 5000 ? 2001 : 2015}0101000000 {}`);
  const path = fileWith('a.cdxj', textOf(lines));
  const { status, stdout } = surtkit(['lookup', path, '*.com', '--closest', '2015', '--limit', '135000']);
  expect(status).toBe(0);
  expect(linesOf(stdout)).toEqual(lines.slice(5000));
});
