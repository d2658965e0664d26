// The quick routes for international hosts give what the general path does.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { dialects } from '../../src/url/dialects.js';
import { nameprep, PREPARED } from '../../src/url/idna2003.js';
import { internationalKey } from '../../src/url/international.js';
import { surt } from '../../src/url/keys.js';
import { runs } from '../support/files.js';

const textOf = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((list) => list.join(''));

test('a URL with an international host has the key that the steps give', () => {
  const hosts = textOf(
    ...'aA1.-_éÉж日한ßאİ。．／：％１\u00ad\u0301\u3000\ud800😀',
    'www.',
    'ｗｗｗ',
    'xn--',
    '.com',
    'http',
  );
  const endings = textOf(
    ...'/?#:@&. \té日',
    ':80',
    ':443',
    '%41',
    '%c3',
    '%',
    '%25',
    '2',
    '5',
    '[',
    '\x7f',
    '\udc00',
    '//',
    '/..',
  );
  const general = { dialect: { ...dialects.pywb } };
  let quick = 0;
  const property = fc.property(fc.constantFrom('http://', 'https://'), hosts, endings, (...parts) => {
    const url = parts.join('');
    if (internationalKey(url) !== undefined) quick++;
    expect(surt(url)).toBe(surt(url, general));
  });
  fc.assert(property, runs(20_000));
  expect(quick).toBeGreaterThan(1000);
});

test('preparing changes no label that is taken to be prepared', () => {
  const all = Array.from({ length: 0x10000 }, (_, code) => String.fromCharCode(code));
  const prepared = all.filter((character) => PREPARED.test(character)).join('');
  for (const label of prepared.match(/.{1,63}/g)) {
    expect([nameprep(label, 'python'), nameprep(label, 'java')]).toEqual([label, label]);
  }
});
