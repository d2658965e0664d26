import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  canonicalize,
  dialects,
  domainOfKey,
  explainSurt,
  parseKey,
  PrefixSet,
  requestUrl,
  surt,
  toSurtPrefix,
  waybackDialect,
} from '../../src/index.js';
import { messyUrls, realisticUrls } from '../../src/testing.js';
import { comparableSurt, repairedSurt } from '../../src/url/heritrix.js';
import { otherKeys, speller, spellings } from '../../src/url/spellings.js';
import { runs } from '../support/files.js';

const NAMES = Object.keys(dialects);
const piece = fc.oneof(
  fc.constantFrom(...'a B 1 0 . .. / // ? & = % %41 %20 :80 :443 # www. xn-- sid= a=1 a=2 a-b=1 .com'.split(' ')),
  fc.string({ minLength: 1, maxLength: 1 }),
);
const nearlyPlain = fc
  .tuple(
    fc.constantFrom('http://a.com', 'https://www.b.org/', 'http://a.com/b?', 'http://', 'http://www.'),
    fc.array(piece, { maxLength: 8 }),
  )
  .map(([start, rest]) => start + rest.join(''));
// Each way in which the dialects differ on a plain URL, in every combination.
const mostlyPlain = fc
  .tuple(
    fc.constantFrom('http://a.com', 'http://a.com:80', 'https://a.com:80'),
    fc.constantFrom('', '/', '/B', '/b/'),
    fc.array(fc.constantFrom('a=2', 'a=1', 'a-b=1', 'a', 'a==', 'b=/'), { maxLength: 3 }),
    fc.constantFrom('', '#', '#Top'),
  )
  .map(([origin, path, args, fragment]) => origin + path + (args.length > 0 ? `?${args.join('&')}` : '') + fragment);
const escapedPiece = fc.oneof(
  fc.constantFrom(...'a B / / ? & = # % %20 %2e %2E %25 %2f %3F %26 ^ ; ( . _ é É http:'.split(' ')),
  fc.integer({ min: 0x80, max: 0xff }).map((byte) => `%${byte.toString(16)}`),
  fc
    .oneof(fc.integer({ min: 0x80, max: 0x700 }), fc.integer({ min: 0x80, max: 0xd7ff }))
    .map((code) => encodeURIComponent(String.fromCharCode(code))),
);
const escaped = fc
  .tuple(
    fc.constantFrom('http://', 'https://', 'http://www.', 'https://www2.www.', 'ftp://'),
    fc.constantFrom('a.com', 'a.com', 'a.com:443', 'a.com:801', '_a.b-.c0', 'com', '1.a', 'a.0x1', 'awww.b.com'),
    fc.constantFrom('/', '/a?'),
    fc.array(escapedPiece, { maxLength: 4 }).map((pieces) => pieces.join('')),
  )
  .map((parts) => parts.join(''));
const urls = fc.oneof(realisticUrls(), messyUrls(), nearlyPlain, nearlyPlain, mostlyPlain, escaped, escaped);

describe('shortcuts equal the general path', () => {
  // A copy of a dialect is not known to have a shortcut.
  const general = Object.fromEntries(NAMES.map((name) => [name, { ...dialects[name] }]));

  test('for keys', () => {
    fc.assert(
      fc.property(urls, (url) =>
        NAMES.every((dialect) => surt(url, { dialect }) === surt(url, { dialect: general[dialect] })),
      ),
      runs(10_000),
    );
  });

  test('for the keys of all spellings', () => {
    const property = fc.property(urls, (url) => {
      const keys = spellings.map(({ name, keyOf }, i) =>
        i < NAMES.length ? surt(url, { dialect: general[name] }) : keyOf(url),
      );
      expect(spellings.map(speller(url))).toEqual(keys);
      const searched = keys.filter((_, i) => spellings[i].name !== 'warcio-no-query');
      expect(new Set([surt(url), ...otherKeys(url, surt(url))])).toEqual(new Set(searched));
    });
    fc.assert(property, { ...runs(5000), examples: [['http://a.test/%\u202880000']] });
  });

  test("for Heritrix's comparable form", () => {
    fc.assert(
      fc.property(urls, (url) => comparableSurt(url) === repairedSurt(url)),
      runs(10_000),
    );
  });
});

test('any string has a key that fits in an index line', () => {
  const anything = fc.tuple(
    fc.constantFrom('', 'http://', 'http://a.com/'),
    fc.string({ unit: fc.oneof(piece, fc.string({ unit: 'binary', maxLength: 1 }), fc.constant('\ud800')) }),
  );
  fc.assert(
    fc.property(anything, (parts) =>
      NAMES.every((dialect) => /^[^\0- \x7f]+$/.test(surt(parts.join(''), { dialect }))),
    ),
    runs(3000),
  );
});

// Quadratic time would far outlast the test's time limit.
test.each(['%25', '/../', '&sid=', '/(', 'www.', '.', ' ', '&cfid=1', 'é', 'http://', '@', ':'])(
  'a long run of %j has a key',
  (unit) => {
    const run = unit.repeat(200_000 / unit.length);
    for (const url of [`http://a.com/%${run}x`, `http://a.com/?${run}x`, `http://${run}x/`]) {
      for (const dialect of NAMES) expect(surt(url, { dialect })).not.toBe('');
    }
  },
);

test('nested escapes are decoded to the end', () => {
  expect(surt(`http://a.com/%${'25'.repeat(500_000)}41`)).toBe('com,a)/a');
});

test.each([
  [
    'http://api.buzzurl.jp/api/counter/http:///www.e-research.biz/statistics/sta_13/002740.html',
    'jp,buzzurl,api)/api/counter/http://www.e-research.biz/statistics/sta_13/002740.html',
  ],
  [
    'http://www.viciouscycleworks.us/khxc/index.php?app=ccp0&ns=catshow&ref=kawasaki&prodsort=PRICEUP&sid=ze2509b1v54ldiu17199jlcf8n88cquz',
    'us,viciouscycleworks)/khxc/index.php?app=ccp0&ns=catshow&prodsort=priceup&ref=kawasaki',
  ],
  [
    'http://www.highschoolmusicalgames.us/frame/frame.php?url=www.simpy.com/simpy/LinkAdd.do?href=www.highschoolmusicalgames.us/play-flash-7593.html-Naruto%20Games%20Sakura%20dress',
    'us,highschoolmusicalgames)/frame/frame.php?href=www.highschoolmusicalgames.us/play-flash-7593.html-naruto%20games%20sakura%20dress?url=www.simpy.com/simpy/linkadd.do',
  ],
  ['http://www.polish-online.com/wordpress/?p=187', 'com,polish-online)/wordpress/?p=187'],
  ['http://www.www2.com/', 'com,www2)/'],
  ['http://a.com%%aaaa', 'com%25%aaaa,a)/'],
  ['http://a.com/a%3Fb?z=%26b', 'com,a)/a%3fb?z=%26b'],
])('cobalt keys %s', (url, key) => {
  expect(surt(url, { dialect: 'cobalt' })).toBe(key);
});

test('cobalt is idempotent on URLs with a host', () => {
  const cobalt = { dialect: 'cobalt' };
  const property = fc.property(urls, (url) => {
    fc.pre(surt(url, cobalt).includes(')') && parseKey(surt(url, cobalt)) !== undefined);
    const once = canonicalize(url, cobalt);
    expect(surt(once, cobalt)).toBe(surt(url, cobalt));
  });
  fc.assert(property, runs(10_000));
});

test('canonicalize gives a URL', () => {
  expect(canonicalize('https://me@www.Example.com:443/a/./b/?b=2&a=1#c')).toBe('https://example.com/a/b?a=1&b=2');
});

test('wayback before 1.3 escaped a stray escape again', () => {
  expect(surt('http://a.test/%E9', { dialect: waybackDialect({ legacyEscaping: true }) })).toBe('test,a)/%25e9');
});

test('a dialect can be composed of named steps and functions', () => {
  const dropQuery = (url) => ({ ...url, query: undefined });
  const dialect = { parser: 'pywb', steps: [...dialects.pywb.steps.filter((step) => step !== 'stripWww'), dropQuery] };
  expect(explainSurt('http://www.a.com/B?c', { dialect })).toEqual([
    { step: 'parse', key: 'com,a,www)/B?c' },
    { step: 'lowercasePath', key: 'com,a,www)/b?c' },
    { step: 'dropQuery', key: 'com,a,www)/b' },
  ]);
  expect(() => surt('a', { dialect: 'nonesuch' })).toThrow(/unknown dialect "nonesuch"; choose from pywb/);
});

test.each([
  [
    'uk,ac,ox,www:81)/a?b',
    { host: 'www.ox.ac.uk', port: 81, path: '/a?b' },
    { registeredDomain: 'ox.ac.uk', publicSuffix: 'ac.uk' },
  ],
  [
    'com,example):8080/',
    { host: 'example.com', port: 8080, path: '/' },
    { registeredDomain: 'example.com', publicSuffix: 'com' },
  ],
  ['1,2,0,192)/', { host: '192.0.2.1', path: '/' }, {}],
  ['urn:isbn:1', undefined, {}],
])('the parts of the key %s', (key, parts, domain) => {
  expect([parseKey(key), domainOfKey(key)]).toEqual([parts, domain]);
});

test('a prefix set covers what one of its prefixes starts', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'b', ','), maxLength: 6 });
  fc.assert(
    fc.property(
      fc.array(text),
      text,
      (prefixes, one) => new PrefixSet(prefixes).covers(one) === prefixes.some((prefix) => one.startsWith(prefix)),
    ),
    runs(3000),
  );
  const scope = new PrefixSet([toSurtPrefix('example.com')]);
  expect(['https://a.example.com/', 'http://example-shop.com/'].map((url) => scope.coversUrl(url))).toEqual([
    true,
    false,
  ]);
});

test.each([
  [{ body: 'b=x+y&a=%31' }, 'com,a)/?__wb_method=post&a=1&b=x%20y'],
  [{ body: '{"9":44.0,"a":[true,null]}', method: 'put' }, 'com,a)/?9=44.0&__wb_method=put&a=true&a.2_=none'],
  [{ body: Uint8Array.of(255) }, 'com,a)/?__wb_method=post&__wb_post_data=/w=='],
  [{ method: 'DELETE' }, 'com,a)/'],
])('the key of the request %j', (request, key) => {
  expect(surt(requestUrl('http://a.com/', request))).toBe(key);
});
