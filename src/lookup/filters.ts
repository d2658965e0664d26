import type { IndexLine } from '../cdx/line.js';
import { decodeUtf8 } from '../core/byte-string.js';
import { comparableDigest } from '../core/digest.js';
import { choose, SurtkitError } from '../core/errors.js';
import { loadLate } from '../core/late-import.js';
import type { Filter, Query } from './query.js';

/** What a filter reads of a line. */
export type LineFields = Pick<IndexLine, 'text' | 'key' | 'timestamp' | 'field'>;
export type LineTest = (line: IndexLine) => boolean;
type TextTest = (text: string) => boolean;

const MAX_PATTERN_LENGTH = 4096;
const FILTER_TEXT = /^(!?)([=~]?)((?:req\.)?(?:http:)?[\w.-]+)(!?)([=~:])(.*)$/s;
const COLLAPSE_TEXT = /^((?:req\.)?(?:http:)?[^:\s]+)(?::([1-9]\d*))?$/;
const OPERATORS = { '=': 'equals', '~': 'regex', ':': 'contains' } as const;

/** The Wayback Machine's names for our fields. */
const ALIASES = new Map([
  ['original', 'url'],
  ['mimetype', 'mime'],
  ['statuscode', 'status'],
]);

export const fieldName = (name: string): string => ALIASES.get(name) ?? name;

/** Makes a function that reads one field of a line as text, or the whole line if `field` is `undefined`. */
export function fieldReader(field: string | undefined): (line: LineFields) => string {
  if (field === undefined) return (line) => decodeUtf8(line.text);
  if (/^\d*$/.test(field))
    throw new SurtkitError('bad-option', `a field is given by its name, such as status, not as "${field}"`);
  if (field === 'timestamp') return (line) => line.timestamp;
  if (field === 'urlkey') return (line) => decodeUtf8(line.key);
  const name = fieldName(field);
  return (line) => line.field(name) ?? '';
}

/** Reads `status=200`, `status!=200`, `mime:html` and `url~regex`, and pywb's `=status:200` and `~url:regex`. */
export function parseFilter(text: string): Filter {
  const match = FILTER_TEXT.exec(text);
  if (!match)
    throw new SurtkitError(
      'bad-option',
      `cannot read the filter "${text}"; write FIELD=VALUE, FIELD:PART or FIELD~REGEX, after a ! to negate it`,
    );
  const [, not, leading, field, isNot, sign, value] = match;
  return { field, operator: OPERATORS[(leading || sign) as keyof typeof OPERATORS], value, negate: not !== isNot };
}

async function compileRegex(pattern: string): Promise<TextTest> {
  const { RE2JS } = await loadLate(import('re2js'));
  try {
    if (pattern.length > MAX_PATTERN_LENGTH) throw new Error(`longer than ${MAX_PATTERN_LENGTH} characters`);
    const regex = RE2JS.compile(pattern);
    if (regex.programSize() > 4 * MAX_PATTERN_LENGTH) throw new Error('too complex');
    return (text) => regex.test(text);
  } catch (error) {
    throw new SurtkitError('bad-option', `cannot use the regular expression: ${(error as Error).message}`);
  }
}

const MATCHERS = {
  equals: (value: string) => (text: string) => text === value,
  contains: (value: string) => (text: string) => text.includes(value),
  regex: compileRegex,
};

/** Builds a pattern for the start of a digest, in Base32 or hex. It cheaply rules out most other digests. */
function startOfDigest(comparable: string): RegExp {
  const start = comparable.slice(0, 4);
  const valueOf = (digit: string): number => (digit >= 'A' ? parseInt(digit, 36) - 10 : Number(digit) + 24);
  const bits = [...start].reduce((sum, digit) => 32 * sum + valueOf(digit), 0);
  return new RegExp(`(?:^|:)(?:${start}|${bits.toString(16).padStart(5, '0')})`, 'i');
}

/**
 * Compiles a filter into a test of a field's text. A digest also passes if it is the same hash as `given.value`, in any
 * spelling. `test` differs from `given` where a CDX API wraps the user's pattern in anchors.
 */
export async function compileMatcher(given: Filter, test: Filter = given): Promise<TextTest> {
  const matches = await choose('filter operator', MATCHERS, test.operator ?? 'equals')(String(test.value));
  const isDigest = given.field === 'digest' && /^(?:[\w-]+:)?\w+=*$/.test(given.value);
  if (!isDigest) return matches;
  const digest = comparableDigest(String(given.value));
  const start = startOfDigest(digest);
  return (text) => matches(text) || (start.test(text) && comparableDigest(text) === digest);
}

export function allOf<Line>(tests: readonly ((line: Line) => boolean)[]): (line: Line) => boolean {
  return tests.length === 1 ? tests[0] : (line) => tests.every((test) => test(line));
}

export async function compileFilters(filters: NonNullable<Query['filter']>): Promise<(line: LineFields) => boolean> {
  const tests: ((line: LineFields) => boolean)[] = [];
  for (const given of [filters].flat()) {
    const filter = typeof given === 'string' ? parseFilter(given) : given;
    const matches = await compileMatcher(filter);
    const read = fieldReader(filter.field);
    const negate = filter.negate ?? false;
    tests.push((line) => matches(read(line)) !== negate);
  }
  return allOf(tests);
}

function compileCollapseField(rule: string): (line: IndexLine) => string {
  const [, field, length] = COLLAPSE_TEXT.exec(rule.trim()) ?? [];
  if (field === undefined)
    throw new SurtkitError('bad-option', `collapse needs a field, such as digest or timestamp:8, not "${rule}"`);
  const read = fieldReader(field);
  const end = length ? Number(length) : undefined;
  if (field === 'digest') return (line) => comparableDigest(read(line)).slice(0, end);
  return (line) => read(line).slice(0, end);
}

function compileCollapseRule(rule: string): LineTest {
  const readers = rule.split(',').map(compileCollapseField);
  let previous: string | undefined;
  return (line) => {
    const current = readers.map((read) => read(line)).join('\n');
    const differs = current !== previous;
    previous = current;
    return differs;
  };
}

/** Compiles collapse rules into a stateful test, which rejects a line whose fields equal those of the previous line. */
export const compileCollapse = (rules: NonNullable<Query['collapse']>): LineTest =>
  allOf([rules].flat().map(compileCollapseRule));
