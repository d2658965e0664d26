import type { IndexLine } from '../../cdx/line.js';
import { withoutAlgorithm } from '../../core/digest.js';
import { compileMatcher, fieldName, fieldReader, type LineTest } from '../../lookup/filters.js';
import { escapeBlanks } from '../../url/percent.js';
import { badRequest } from '../request-context.js';

/** The fields of the Wayback Machine's stored lines, in order. A filter that names no field matches such a line. */
const STORED_FIELDS = [
  ...['urlkey', 'timestamp', 'original', 'mimetype', 'statuscode', 'digest'],
  ...['redirect', 'robotflags', 'length', 'offset', 'filename'],
];
const KNOWN_FIELDS = new Set([
  ...STORED_FIELDS.map(fieldName),
  ...['revisit', 'orig.url', 'orig.timestamp', 'orig.length', 'orig.offset', 'orig.filename'],
]);

/** The name of a field that is given by name or number. */
export function waybackField(text: string): string {
  const name = /^\d+$/.test(text) ? STORED_FIELDS.at(Number(text)) : text;
  if (name !== undefined && KNOWN_FIELDS.has(fieldName(name))) return name;
  throw badRequest(`there is no field "${text}"; choose from ${STORED_FIELDS.join(', ')}`);
}

/** Reads a field as this API shows it: a digest has no algorithm prefix, and a missing value is a dash. */
export function cellReader(name: string): (line: IndexLine) => string {
  const read = fieldReader(name);
  return name === 'digest' ? (line) => withoutAlgorithm(read(line)) || '-' : (line) => read(line) || '-';
}

const STORED_CELLS = STORED_FIELDS.map(cellReader);
const storedLineOf = (line: IndexLine): string => STORED_CELLS.map((read) => escapeBlanks(read(line))).join(' ');

/** Compiles `field:regex`, which must match the whole value, or `~field:part`. A `!` negates either. */
export async function compileWaybackFilter(text: string): Promise<LineTest> {
  const [, signs, given, value] = /^(~!|!~|[!~]?)(?:(\w[\w.-]*):)?(.*)$/s.exec(text)!;
  const field = given === undefined ? undefined : waybackField(given);
  const read = field === undefined ? storedLineOf : cellReader(field);
  const matches = await compileMatcher(
    { field, value },
    signs.includes('~') ? { operator: 'contains', value } : { operator: 'regex', value: `^(?:${value})$` },
  );
  const negate = signs.includes('!');
  return (line) => matches(read(line)) !== negate;
}

/** Turns `4` or `1:8` into a rule with field names. */
export const waybackCollapseRule = (rule: string): string =>
  rule
    .split(',')
    .map((part) => part.replace(/^[^:]*/, waybackField))
    .join(',');
