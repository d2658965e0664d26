import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { convertOutbackRules } from '../../src/lookup/access/outbackcdx.js';
import { RuleSet } from '../../src/lookup/access/rule-set.js';
import { parseRules } from '../../src/lookup/access/rule.js';
import { surt } from '../../src/node.js';
import { spellings } from '../../src/url/spellings.js';
import { folderWith, ROOT, runs, surtkit } from '../support/files.js';

const rule = (key, access, fields = {}) => `${key} - ${JSON.stringify({ access, ...fields })}`;
const setOf = (lines) => new RuleSet(parseRules({ file: 'rules.aclj', text: lines.join('\n') }));
const decide = (lines, url, { key = surt(url), time = '20200101000000', user, now = Date.UTC(2024, 2, 31) } = {}) =>
  setOf(lines).decide(url, key, time, { user, now });

test("decisions equal pywb's, in any order of lines and with a BOM and CRLF", () => {
  const { now, urls, times, users, cases } = JSON.parse(readFileSync(join(ROOT, 'test/fixtures/pywb-access.json')));
  for (const { lines, decisions } of cases) {
    const saved = lines.toReversed().map((line, i) => `${i === 0 ? '\ufeff' : ''}${line} \r\n\r`);
    for (const set of [setOf(lines), setOf(saved)]) {
      const ours = urls.flatMap((url) =>
        times.flatMap((time) =>
          users.map((user) => set.decide(url, surt(url), time, { user, now: Date.parse(now) })[0]),
        ),
      );
      expect(ours.join(''), lines.join('\n')).toBe(decisions);
    }
  }
});

test('the longest of the keys that match decides', () => {
  const path = fc.string({ unit: fc.constantFrom('a', 'b'), maxLength: 5 });
  const rules = fc.uniqueArray(fc.tuple(path, fc.constantFrom('allow', 'block', 'exclude')), { selector: ([p]) => p });
  const property = fc.property(rules, path, (all, asked) => {
    const matching = all.filter(([start]) => asked.startsWith(start)).sort((a, b) => b[0].length - a[0].length);
    const lines = all.map(([start, access]) => rule(`org,a)/${start}`, access));
    expect(decide(lines, `http://a.org/${asked}`)).toBe(matching[0]?.[1] ?? 'allow');
  });
  fc.assert(property, { ...runs(300), seed: 1 });
});

test('a rule whose dates do not hold gives way to the next, of its own key or a wider one', () => {
  for (const key of ['org,a)/x', 'org,a)/', '*,']) {
    const lines = [rule('org,a)/x', 'allow', { before: '20101201' }), rule(key, 'block'), rule('com,', 'allow')];
    expect(decide(lines, 'http://a.org/x', { time: '20100101000000' })).toBe('allow');
    expect(decide(lines, 'http://a.org/x', { time: '20110101000000' })).toBe('block');
  }
});

test('of rules that are alike but for their access, the strictest decides', () => {
  const lines = [rule('org,', 'allow'), rule('org,', 'exclude'), rule('org,', 'block')];
  expect(decide(lines, 'http://a.org/')).toBe('exclude');
});

test('a month before 31 March is the last of February', () => {
  const lines = [rule('*,', 'block', { newer: { months: 1 } })];
  expect(decide(lines, 'http://a.org/', { time: '20240229000000' })).toBe('allow');
  expect(decide(lines, 'http://a.org/', { time: '20240229000001' })).toBe('block');
});

test.each(['https://www.A.org/Dir/', 'http://a.org:81/a%5Eb', 'http://a.org/x?b=2&a=1', 'http://bücher.org/é'])(
  'a rule for %s holds, whichever dialects it and the line are in',
  (url) => {
    const keys = spellings.filter(({ name }) => name !== 'warcio-no-query').map(({ keyOf }) => keyOf(url));
    for (const key of keys) {
      expect(decide([rule('*,', 'exclude'), rule(`${surt(url)}###`, 'allow')], url, { key }), key).toBe('allow');
      for (const ruleKey of [key, ...keys.filter((other) => other.includes(')'))])
        expect(decide([rule(`${ruleKey}###`, 'exclude')], url, { key }), `${ruleKey} ${key}`).toBe('exclude');
    }
  },
);

test('a key restricts a line whose URL is missing or another, and never frees one', () => {
  const lines = [rule('org,a)/', 'exclude'), rule('org,b)/longer', 'allow')];
  expect(decide(lines, '', { key: 'org,a)/x' })).toBe('exclude');
  expect(decide(lines, 'http://b.org/longer', { key: 'org,a)/x' })).toBe('exclude');
  expect(decide(lines, 'http://a.org/x', { key: 'org,b)/longer' })).toBe('exclude');
});

test.each([
  ['org,secret)/', 'a key, a dash and JSON'],
  ['org,secret)/ - {"access": "block"', 'malformed'],
  ['http://secret.org/ - {"access": "block"}', 'SURT key'],
  [rule('org,secret)/', 'deny'), '"access"'],
  [rule('org,secret)/', 'allow', { user: ['a'] }), '"user"'],
  [rule('org,secret)/', 'block', { before: '2010-01-01' }), '"before"'],
  [rule('org,secret)/', 'block', { newer: { year: 1 } }), '"newer"'],
  [rule('org,secret)/', 'block', { before: '2012', after: '2010' }), 'one condition'],
])('%s is refused by its line, and not quoted', (line, cause) => {
  expect(() => setOf(['# A comment.', '', line])).toThrow(new RegExp(`^rules.aclj: line 3 (?!.*secret).*${cause}`));
});

describe("OutbackCDX's rules", () => {
  const policies = JSON.stringify([
    { id: 0, name: 'Public', accessPoints: ['public', 'staff'] },
    { id: 1, name: 'Staff Only', accessPoints: ['staff'] },
    { id: 2, name: 'No Access', accessPoints: [] },
  ]);
  const exported = (rules) =>
    JSON.stringify(rules.map((fields, id) => ({ id, captured: null, period: null, ...fields })));
  const convert = (rules) =>
    convertOutbackRules({ file: 'r.json', text: exported(rules) }, { file: 'p.json', text: policies }, 'public');

  test('keep their meaning', () => {
    const rules = [
      { policyId: 1, urlPatterns: ['*.a.org'] },
      { policyId: 2, urlPatterns: ['http://a.org/open*'] },
      { policyId: 0, urlPatterns: ['http://a.org/open*'] },
      { policyId: 2, urlPatterns: ['https://www.a.org/open/gone'] },
      { policyId: 2, urlPatterns: ['b.org/*'], captured: { start: '2015-01-01T10:00:00.000+10:00', end: null } },
      { policyId: 1, urlPatterns: ['*'], period: { years: 1, months: 0, days: 0 } },
    ];
    const cwd = folderWith({ 'r.json': `\ufeff${exported(rules)}`, 'p.json': policies });
    const lines = surtkit(['convert-rules', 'r.json', 'p.json'], { cwd }).stdout.split('\n');
    for (const [url, time, forAll, forStaff] of [
      ['http://a.org/', '2020', 'exclude', 'allow'],
      ['http://x.a.org/', '2020', 'exclude', 'allow'],
      ['http://a.org:81/', '2020', 'exclude', 'allow'],
      ['http://ab.org/', '2020', 'allow', 'allow'],
      ['http://a.org/open/gone/not', '2020', 'allow', 'allow'],
      ['http://a.org/open/gone', '2020', 'exclude', 'exclude'],
      ['http://b.org/x', '20150101000000', 'allow', 'allow'],
      ['http://b.org/x', '20150101000001', 'exclude', 'exclude'],
      ['http://c.org/', '20240101000000', 'exclude', 'allow'],
    ])
      expect([decide(lines, url, { time }), decide(lines, url, { time, user: 'staff' })], url).toEqual([
        forAll,
        forStaff,
      ]);
  });

  test('are refused by name where .aclj cannot say them', () => {
    const start = '2015-01-01T00:00:00Z';
    const rules = [
      { policyId: 2, urlPatterns: ['a.org'], accessed: { start } },
      { policyId: 2, urlPatterns: ['b.org'], captured: { start, end: start } },
      { policyId: 9, urlPatterns: ['c.org'] },
      { policyId: 2, urlPatterns: ['d.org'], captured: { start } },
      { policyId: 0, urlPatterns: ['d.org'], period: { days: 1 } },
    ];
    expect(() => convert(rules)).toThrow(
      /rule 0 \(a.org\).*access; rule 1 .*; rule 2 .*policy 9.*; rule 4 .*lifts rule 3/,
    );
  });
});
