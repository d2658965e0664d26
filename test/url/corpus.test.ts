import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { dialects, fromHeritrixSurt, pywbDialect, surt, toHeritrixSurt, toSurtPrefix } from '../../src/index.js';
import { external, lacksExternal, readJsonLines, ROOT } from '../support/files.js';

const corpus = (name) => readJsonLines(join(ROOT, 'corpus', name));
const escaped = (key) => key.replace(/[\0- \x7f]/g, (blank) => encodeURIComponent(blank)) || '-';

const OPTION_NAMES = {
  with_scheme: 'withScheme',
  trailing_comma: 'trailingComma',
  surt: 'reverseHost',
  reverse_ipaddr: 'reverseIpAddress',
  host_massage: 'stripWww',
  host_lowercase: 'lowercaseHost',
  port_strip_default: 'stripDefaultPort',
  path_strip_empty: 'stripEmptyPath',
  path_lowercase: 'lowercasePath',
  path_strip_session_id: 'stripPathSessionIds',
  path_strip_trailing_slash_unless_empty: 'stripTrailingSlash',
  query_lowercase: 'lowercaseQuery',
  query_strip_session_id: 'stripQuerySessionIds',
  query_strip_empty: 'stripEmptyQuery',
  query_alpha_reorder: 'sortQuery',
};

/** These options of Python's change nothing in a key, so they have no counterpart. */
const WITHOUT_EFFECT = ['auth_strip_pass', 'auth_strip_user', 'hash_strip'];

function withOptions({ url, options }) {
  const given = Object.entries(options).filter(([name]) => !WITHOUT_EFFECT.includes(name));
  const renamed = Object.fromEntries(given.map(([name, value]) => [OPTION_NAMES[name], value]));
  return surt(url, { dialect: pywbDialect(renamed) });
}

describe.each(['cases.jsonl', 'bulk.jsonl'])('%s', (name) => {
  const cases = corpus(name);

  test.each(Object.keys(dialects))('%s gives the frozen keys', (dialect) => {
    expect(cases.map(({ url }) => [url, surt(url, { dialect })])).toEqual(
      cases.map(({ url, keys }) => [url, keys[dialect]]),
    );
  });

  test('the Heritrix forms are the frozen ones', () => {
    expect(cases.map(({ url }) => [toHeritrixSurt(url), toSurtPrefix(url)])).toEqual(
      cases.map((row) => [row.heritrix, row.heritrixPrefix]),
    );
  });

  test("Heritrix's form of a web URL leads back to it", () => {
    const urls = cases.filter(({ url }) =>
      /^https?:\/\/(?:\w+@)?[a-z\d-]+(?:\.[a-z\d-]+)*(?::\d+)?\/[!-~]*$/.test(url),
    );
    expect(urls.length).toBeGreaterThan(100);
    expect(urls.map((row) => fromHeritrixSurt(row.heritrix))).toEqual(urls.map(({ url }) => url.toLowerCase()));
  });
});

test("Python surt's options give its keys", () => {
  const cases = corpus('options.jsonl');
  expect(cases.map(withOptions)).toEqual(cases.map(({ key }) => key));
});

describe.skipIf(lacksExternal)('all vectors of the peers', () => {
  const vectors = (name) => readJsonLines(external('surt', `dev-${name}.jsonl`));
  const hasNodeBug = ({ warciojs }) => /\)[^?]*\/\.\.?(?:[/?]|$)/.test(warciojs);

  test.each([
    ['pywb', 'pywb', 1],
    ['wayback', 'wayback', 1],
    ['warcio', 'warciojs', 1],
    ['jwarc', 'jwarc', 0.995],
    ['outbackcdx', 'outbackcdx', 0.995],
    [toHeritrixSurt, 'heritrix', 0.995],
    [toSurtPrefix, 'heritrixPrefix', 0.995],
  ])('column %#', (dialect, column, share) => {
    const isKey = typeof dialect === 'string';
    const misses = (rows) =>
      rows.filter((row) => {
        const expected = row[column];
        if (expected === null || (isKey && escaped(expected) !== expected) || (dialect === 'warcio' && hasNodeBug(row)))
          return false;
        return (isKey ? surt(row.url, { dialect }) : dialect(row.url)) !== expected;
      });
    const [real, generated] = [vectors('real'), vectors('generated')];
    expect(misses(real.filter(({ url }) => /^https?:\/\//.test(url)))).toEqual([]);
    expect(1 - misses([...real, ...generated]).length / (real.length + generated.length)).toBeGreaterThanOrEqual(share);
  });

  test('where Python surt throws, the key is the URL', () => {
    const rows = vectors('generated').filter(({ pywb }) => pywb === null);
    expect(rows.map(({ url }) => surt(url))).toEqual(rows.map(({ url }) => escaped(url)));
  });

  test('options', () => {
    const rows = vectors('options').filter(({ pywb, options }) => pywb !== null && !options.public_suffix);
    expect(rows.map(withOptions)).toEqual(rows.map(({ pywb }) => escaped(pywb)));
  });

  test('keys that the Internet Archive and Common Crawl have published', () => {
    const rows = vectors('production');
    expect(rows.map(({ url }) => surt(url))).toEqual(rows.map(({ urlkey }) => urlkey));
  });
});
