import type { IndexLine } from '../cdx/line.js';
import { choose, SurtkitError } from '../errors.js';
import { decodeUtf8 } from '../url/byte-string.js';
import type { Filter, Query } from './query.js';

export type LineTest = (line: IndexLine) => boolean;

const MAX_PATTERN_LENGTH = 4096;
const FILTER_TEXT = /^(!?)([=~]?)((?:req\.)?(?:http:)?[\w.-]+)(!?)([=~:])(.*)$/s;
const OPERATORS = { '=': 'equals', '~': 'regex', ':': 'contains' } as const;

/** The Wayback Machine's names for our fields. */
const ALIASES = new Map([
  ['original', 'url'],
  ['mimetype', 'mime'],
  ['statuscode', 'status'],
]);

export const fieldName = (name: string): string => ALIASES.get(name) ?? name;

function readerOf(field: string | undefined): (line: IndexLine) => string {
  if (field === undefined) return (line) => decodeUtf8(line.text);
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

async function compileRegex(pattern: string): Promise<(text: string) => boolean> {
  const { RE2JS } = await import('re2js');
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

export async function compileFilters(filters: NonNullable<Query['filter']>): Promise<LineTest> {
  const tests: LineTest[] = [];
  for (const filter of [filters].flat()) {
    const {
      field,
      operator = 'equals',
      value,
      negate = false,
    } = typeof filter === 'string' ? parseFilter(filter) : filter;
    const matches = await choose('filter operator', MATCHERS, operator)(String(value));
    const read = readerOf(field);
    tests.push((line) => matches(read(line)) !== negate);
  }
  return (line) => tests.every((test) => test(line));
}

function compileCollapseField(rule: string): (line: IndexLine) => string {
  const [, field, length] = /^(.+?)(?::([1-9]\d*))?$/.exec(rule) ?? [];
  if (field === undefined)
    throw new SurtkitError('bad-option', 'collapse needs a field, such as digest or timestamp:8');
  const read = readerOf(field);
  return (line) => read(line).slice(0, length ? Number(length) : undefined);
}

/** A test that remembers: it passes a line unless that agrees with the one before. */
export function compileCollapse(rules: NonNullable<Query['collapse']>): LineTest {
  const tests = [rules].flat().map((rule): LineTest => {
    const readers = rule.split(',').map(compileCollapseField);
    let previous: string | undefined;
    return (line) => previous !== (previous = readers.map((read) => read(line)).join('\n'));
  });
  return (line) => tests.every((test) => test(line));
}
