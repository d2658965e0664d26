import fc from 'fast-check';
import { requireInteger } from '../core/errors.js';
import type { SurtOptions } from '../url/keys.js';
import { escapeBlanks } from '../url/percent.js';
import { surt } from '../url/surt.js';
import { messyUrls, realisticUrls } from './arbitraries.js';

/** Options of {@link checkFunction} and {@link checkCommand}. */
export interface CheckOptions extends SurtOptions {
  /** How many URLs to generate. Default: 10,000. */
  readonly runs?: number;
  /** Default: 0. */
  readonly seed?: number;
  /** Also generate messy URLs. Default: true. */
  readonly messy?: boolean;
  /** More URLs to try, such as those of the corpus. */
  readonly urls?: readonly string[];
}

/** A URL on which the keys differ, shrunk to the smallest form that still shows the difference. */
export interface CounterExample {
  readonly url: string;
  readonly expected: string;
  readonly actual: string;
  /** The URL before shrinking. */
  readonly original: string;
}

/** How a key function compares with a dialect. */
export interface CheckResult {
  readonly checked: number;
  readonly differing: number;
  /** Up to ten differences, with those on realistic URLs first. */
  readonly counterExamples: CounterExample[];
}

/** Gives the key of each URL, or an empty one for a URL that it rejects. */
export type KeysOf = (urls: string[]) => Promise<string[]>;

const MAX_SHRUNK = 40;
const MAX_EXAMPLES = 10;
const WEB_URL = /^https?:\/\/[^/?#.]+\.[^/?#.][^/?#]*\//;

/**
 * Lists simpler variants of a URL, the smallest first. A web URL stays one, so that counter-examples stay meaningful.
 */
function simpler(url: string): string[] {
  const characters = [...url];
  const candidates = [url.replace(/^https/, 'http'), url.replace(/(?<=\/\/)[^/?#:@]+(?=[/?#:])/, 'a.test')];
  for (let length = characters.length >> 1; length > 0; length = length > 4 ? length >> 1 : length - 1) {
    for (let at = 0; at < characters.length; at += length > 4 ? length >> 1 : 1)
      candidates.push(characters.toSpliced(at, length).join(''));
  }
  const hasStandardHost = (text: string): boolean => /^https?:\/\/a\.test\b/.test(text);
  const isSimpler = (other: string): boolean =>
    hasStandardHost(url)
      ? hasStandardHost(other) && other.length < url.length
      : hasStandardHost(other) || other.length < url.length;
  const kept = [...new Set(candidates)].filter(
    (other) => isSimpler(other) && (WEB_URL.test(other) || !WEB_URL.test(url)),
  );
  return kept.sort((a, b) => +hasStandardHost(b) - +hasStandardHost(a) || a.length - b.length);
}

type Difference = Omit<CounterExample, 'expected'>;

/** Returns the URLs whose keys differ from the dialect's, each mapped to the key that the tested function gave. */
type FindDifferences = (urls: string[]) => Promise<Map<string, string>>;

/** Shrinks all cases together, one round at a time, since each round may have to start a process. */
async function shrink(
  cases: Difference[],
  findDifferences: FindDifferences,
  isUsable: (url: string) => boolean,
): Promise<Difference[]> {
  const shrunk = cases.map((example) => ({ ...example }));
  let open = shrunk;
  while (open.length > 0) {
    const candidates = open.map(({ url }) => simpler(url).filter(isUsable));
    const differing = await findDifferences([...new Set(candidates.flat())]);
    const stillOpen: typeof open = [];
    for (const [i, example] of open.entries()) {
      const url = candidates[i].find((candidate) => differing.has(candidate));
      if (url === undefined) continue;
      example.url = url;
      example.actual = differing.get(url)!;
      stillOpen.push(example);
    }
    open = stillOpen;
  }
  return shrunk;
}

/**
 * Normalizes a key for comparison: whitespace is escaped, and a rejected URL becomes its own key. The dialects do the
 * same to the output of the programs that they imitate.
 */
const asFiled = (key: string, url: string): string => escapeBlanks(key || url) || '-';

export async function compareWithDialect(
  keysOf: KeysOf,
  options: CheckOptions,
  isUsable: (url: string) => boolean,
): Promise<CheckResult> {
  const { runs = 10_000, seed = 0, messy = true } = options;
  requireInteger('runs', runs, 2, 10_000_000);
  const arbitraries = messy ? [realisticUrls(), messyUrls()] : [realisticUrls()];
  const [realistic, ...others] = arbitraries.map((urls) =>
    fc.sample(urls, { numRuns: Math.ceil(runs / arbitraries.length), seed }),
  );
  const urls = [...realistic, ...(options.urls ?? []), ...others.flat()].filter(isUsable);
  const differences: FindDifferences = async (tried) => {
    const keys = await keysOf(tried);
    return new Map(
      tried.flatMap((url, i) =>
        asFiled(keys[i], url) === surt(url, { dialect: options.dialect }) ? [] : [[url, keys[i] || '(rejected)']],
      ),
    );
  };

  const found = await differences(urls);
  const originals = [...found].slice(0, MAX_SHRUNK).map(([url, actual]) => ({ url, actual, original: url }));
  const cases = await shrink(originals, differences, isUsable);
  const shapeOf = (url: string): string => url.replace(/(?<!%.?)[a-z\d]+/gi, 'a');
  const distinct = cases.filter(({ url }, i) => cases.findIndex((other) => shapeOf(other.url) === shapeOf(url)) === i);
  const counterExamples = distinct
    .slice(0, MAX_EXAMPLES)
    .map((example) => ({ ...example, expected: surt(example.url, { dialect: options.dialect }) }));
  return { checked: urls.length, differing: urls.filter((url) => found.has(url)).length, counterExamples };
}

/**
 * Compares a key function with a dialect on generated URLs, and shrinks those on which they differ. `keyOf` may throw
 * for a URL that the dialect cannot parse either.
 */
export function checkFunction(
  keyOf: (url: string) => string | Promise<string>,
  options: CheckOptions = {},
): Promise<CheckResult> {
  const attempt = async (url: string): Promise<string> => keyOf(url);
  return compareWithDialect(
    (urls) => Promise.all(urls.map((url) => attempt(url).catch(() => ''))),
    options,
    () => true,
  );
}
