import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fieldNames, fieldText } from '../../src/cdx/capture.js';
import { formatCdxjFields, parseAnyLine, tryParseCdxj } from '../../src/cdx/cdxj.js';
import { formatClassic } from '../../src/cdx/classic.js';
import { CDX11, parseLegend } from '../../src/cdx/legend.js';
import { comparableDigest, toBase32 } from '../../src/core/digest.js';
import { IndexLine } from '../../src/cdx/line.js';
import { parseAnyDate, parseDate } from '../../src/core/timestamp.js';
import { formatCdxj, parseCdxj } from '../../src/index.js';
import { runs } from '../support/files.js';

const text = fc.oneof(fc.string({ minLength: 1 }), fc.string({ unit: 'binary', minLength: 1 }));
const captures = fc.record(
  {
    urlkey: fc.constantFrom('com,a)/', 'com,a)/{"x'),
    timestamp: fc.constant('20200102030405'),
    url: text,
    mime: text,
    status: fc.nat(999),
    digest: text,
    length: fc.nat(),
    offset: fc.maxSafeNat(),
    filename: text,
  },
  { requiredKeys: ['urlkey', 'timestamp', 'url'] },
);

test('a capture survives CDXJ, in ASCII, by the short way as by the long', () => {
  const property = fc.property(captures, (capture) => {
    const line = formatCdxj(capture);
    expect(line).toMatch(/^[ -~]+$/);
    expect(line).toBe(formatCdxjFields(capture, fieldNames(capture)));
    expect(parseCdxj(line)).toEqual(capture);
  });
  fc.assert(property, runs(1000));
});

test('the quick parsers accept and read just what JSON.parse does', () => {
  const property = fc.property(
    captures,
    fc.nat(),
    fc.constantFrom('', '"', '\\', ',', '}', ' ', '0', '\t'),
    fc.nat(2),
    (capture, place, insert, cut) => {
      const line = formatCdxj(capture);
      const at = line.indexOf(' {') + 2 + (place % (line.length - line.indexOf(' {') - 1));
      const changed = line.slice(0, at) + insert + line.slice(at + cut);
      expect(tryParseCdxj(changed)).toEqual(parseAnyLine(changed));
      expect(IndexLine.parse(changed)?.capture).toEqual(parseAnyLine(changed));
      for (const name of parseAnyLine(changed) ? ['url', 'status', 'length', 'absent'] : [])
        expect(IndexLine.parse(changed).field(name) || undefined).toBe(
          fieldText(parseAnyLine(changed), name) || undefined,
        );
    },
  );
  fc.assert(property, runs(3000));
});

test('unknown fields survive a round trip', () => {
  const line = 'a)/ 2020 {"url": "u", "status": "-", "__proto__": {"a":1}, "languages": "eng"}';
  expect(formatCdxj(parseCdxj(line))).toBe(line);
});

test('no value can shift a classic column', () => {
  fc.assert(
    fc.property(captures, (capture) => /^[^\0- ]+(?: [^\0- ]+){10}$/.test(formatClassic(capture, parseLegend(CDX11)))),
  );
});

test('Base32 is that of RFC 4648, and equals hex', () => {
  expect(['f', 'foob', 'foobar'].map((word) => toBase32(Buffer.from(word)))).toEqual(['MY', 'MZXW6YQ', 'MZXW6YTBOI']);
  expect(comparableDigest('sha1:da39a3ee5e6b4b0d3255bfef95601890afd80709')).toBe('3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ');
});

test.each([
  ['2020-01-01T01:04:05.999+02:00', '20191231230405'],
  ['2008-10-294T05:21:46-0700', '20081020122146'],
  ['Sun, 26 Jan 2014 20:06:24 GMT', '20140126200624'],
  ['2014/1/26', '20140126'],
  ['2019-02-29T00:00:00Z', undefined],
  ['01/02/2024', undefined],
])('the date %s', (date, digits) => {
  expect(parseDate(date)).toBe(digits);
});

test('the usual date form is read as any other', () => {
  const two = (max) => fc.nat(max).map((number) => String(number).padStart(2, '0'));
  fc.assert(
    fc.property(
      two(30),
      two(13),
      two(32),
      two(25),
      two(61),
      (y, m, d, h, s) => parseDate(`20${y}-${m}-${d}T${h}:00:${s}Z`) === parseAnyDate(`20${y}-${m}-${d}T${h}:00:${s}Z`),
    ),
    runs(3000),
  );
});

test('only a leap year has a day 366', () => {
  expect(parseDate('2016-12-366T00:00:00Z')).toBe('20161231000000');
  expect(parseDate('2015-12-366T00:00:00Z')).toBeUndefined();
});
