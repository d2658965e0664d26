import fc from 'fast-check';
import { getSurt } from 'warcio/utils';
import { expect, test } from 'vitest';
import { dialects, surt } from '../../src/index.js';
import { checkFunction, laws } from '../../src/testing.js';
import { CLI, ROOT, runs, surtkit } from '../support/files.js';

test.each(laws)('law: $name', ({ dialects: obeying, urls, holds }) => {
  for (const dialect of Object.keys(dialects)) {
    const { failed, counterexample } = fc.check(
      fc.property(urls(), (url) => holds((one) => surt(one, { dialect }), url)),
      runs(2000),
    );
    expect({ dialect, failed, counterexample }).toMatchObject({
      dialect,
      failed: !obeying.includes(dialect),
      ...(obeying.includes(dialect) && { counterexample: null }),
    });
  }
});

test('the runner finds and shrinks a difference between warcio.js and pywb', async () => {
  const { differing, counterExamples } = await checkFunction(getSurt, { runs: 500 });
  expect(differing).toBeGreaterThan(0);
  expect(counterExamples).toContainEqual(
    expect.objectContaining({ url: expect.stringMatching(/^http:\/\/a\.test\/.{1,2}$/) }),
  );
  for (const { url, actual, expected } of counterExamples)
    expect([actual, actual === expected]).toEqual([getSurt(url), false]);
});

test('warcio.js passes as warcio on realistic URLs', async () => {
  expect(await checkFunction(getSurt, { dialect: 'warcio', messy: false, runs: 2000 })).toEqual({
    checked: 2000,
    differing: 0,
    counterExamples: [],
  });
});

test('a function may reject only the URLs that the dialect cannot parse', async () => {
  const rejecting = (url) => (url.includes('a.test') ? new URL('no URL').href : surt(url));
  const check = (url) => checkFunction(rejecting, { runs: 2, messy: false, urls: [url] });
  expect(await check('http://a.test:port/')).toMatchObject({ differing: 0 });
  expect(await check('http://a.test/')).toMatchObject({
    differing: 1,
    counterExamples: [{ actual: '(rejected)', expected: 'test,a)/' }],
  });
});

test('a program rejects a URL with an empty line', () => {
  const loop = `const { surt } = require('surtkit/lite');
    require('readline').createInterface(process.stdin).on('line', (url) => console.log(surt(url) === url ? '' : surt(url)));`;
  const { status, stdout } = surtkit(['conform', '--runs', '200', '--', process.execPath, '-e', loop], { cwd: ROOT });
  expect([status, stdout]).toEqual([0, expect.stringMatching(/^0 of/)]);
});

test('the command checks a program', () => {
  const conform = (...program) => surtkit(['conform', '--runs', '200', '--', process.execPath, ...program]);
  expect(conform(CLI, 'surt')).toMatchObject({ status: 0, stdout: expect.stringMatching(/^0 of/) });
  expect(conform(CLI, 'surt', '--dialect', 'jwarc')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('expected'),
  });
  expect(conform('-p', '1')).toMatchObject({ status: 2, stderr: expect.stringContaining('gave 1 lines') });
});
