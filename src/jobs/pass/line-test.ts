import type { LineScanner } from '../../formats/line-scanner.js';
import { Literal } from '../../formats/literal.js';
import { allOf, compileFilters, fieldName, parseFilter } from '../../lookup/filters.js';
import type { Filter, Query } from '../../lookup/query.js';

export type ScannerTest = (line: LineScanner) => boolean;

/** These are never matched as bytes: a layout has no key or timestamp field, and a digest has several spellings. */
const FIELDS_WITHOUT_LITERALS = ['urlkey', 'timestamp', 'digest'];

function literalOf({ field, operator = 'equals', value }: Filter): Literal | undefined {
  if (operator === 'regex' || field === undefined || FIELDS_WITHOUT_LITERALS.includes(field)) return undefined;
  return Literal.of(fieldName(field), String(value), operator === 'equals');
}

async function compileTest(filter: Filter): Promise<ScannerTest> {
  const passes = await compileFilters(filter);
  const literal = literalOf(filter);
  if (!literal) return passes;
  const negate = filter.negate ?? false;
  return (line) => {
    const isFound = line.has(literal);
    return isFound === undefined ? passes(line) : isFound !== negate;
  };
}

/** Like `compileFilters`, but matches literal values on a line's bytes, without making a string. */
export async function compileScannerTest(filters: NonNullable<Query['filter']>): Promise<ScannerTest> {
  const parsed = [filters].flat().map((filter) => (typeof filter === 'string' ? parseFilter(filter) : filter));
  return allOf(await Promise.all(parsed.map(compileTest)));
}
