// One line of an .aclj file, in the format that pywb's manual describes under "Embargo and Access Control".
import { SurtkitError } from '../../core/errors.js';
import { isObject } from '../../core/options.js';
import { clampTimestamp, toTimestamp } from '../../core/timestamp.js';

/** The kinds of access, from the mildest to the strictest. */
export const ACCESSES = ['allow', 'block', 'exclude'] as const;
export type Access = (typeof ACCESSES)[number];

export const stricter = (a: Access, b: Access): Access => (ACCESSES.indexOf(a) >= ACCESSES.indexOf(b) ? a : b);

/** The key of a rule for every URL. */
export const ANY_URL = '*,';
/** The suffix that marks a rule's key as an exact match rather than a prefix. */
export const EXACT = '###';

const UNITS = ['years', 'months', 'weeks', 'days'];
const MAX_COUNT = 100_000;
const CONDITIONS = ['before', 'after', 'newer', 'older'] as const;
const LINE = /^(\S+)\s+-\s+(\{.*)$/s;

type Age = Partial<Record<'years' | 'months' | 'weeks' | 'days', number>>;

/** A date condition: captures earlier or later than a limit, which is a timestamp or an age counted back from now. */
interface Period {
  readonly side: 'earlier' | 'later';
  readonly limit: string | Age;
}

export interface AccessRule {
  /** A key prefix, or a whole key followed by {@link EXACT}. */
  readonly key: string;
  readonly access: Access;
  readonly user?: string;
  readonly period?: Period;
}

/** The text of a rule file. Unlike an open file, it can be sent to a worker thread. */
export interface RuleText {
  readonly file: string;
  readonly text: string;
}

/** Subtracts an age from `now`. Months go first, and a day past the end of the resulting month becomes its last day. */
function timestampBefore(now: number, { years = 0, months = 0, weeks = 0, days = 0 }: Age): string {
  const moment = new Date(now);
  const day = moment.getUTCDate();
  moment.setUTCMonth(moment.getUTCMonth() - 12 * years - months + 1, 0);
  moment.setUTCDate(Math.min(day, moment.getUTCDate()) - 7 * weeks - days);
  return moment.getUTCFullYear() < 0 ? '' : toTimestamp(moment);
}

/** Whether a rule's date condition, evaluated at `now`, matches a capture's timestamp. */
export function holdsAt({ period }: AccessRule, timestamp: string, now: number): boolean {
  if (!period) return true;
  const limit = typeof period.limit === 'string' ? period.limit : timestampBefore(now, period.limit);
  const time = timestamp.length >= 14 ? timestamp.slice(0, 14) : clampTimestamp(timestamp);
  return period.side === 'earlier' ? time < limit : time > limit;
}

/** Throws for a malformed line. The reason must never quote the line, since a server shows it to clients. */
type Refuse = (reason: string) => never;

function isAge(value: unknown): value is Age {
  if (!isObject(value)) return false;
  const parts = Object.entries(value);
  const isCount = (count: number): boolean => Number.isInteger(count) && count >= 0 && count <= MAX_COUNT;
  return parts.length > 0 && parts.every(([unit, count]) => UNITS.includes(unit) && isCount(count as number));
}

function periodOf(fields: Record<string, unknown>, refuse: Refuse): Period | undefined {
  const names = CONDITIONS.filter((name) => (fields[name] ?? '') !== '');
  if (names.length === 0) return undefined;
  if (names.length > 1) refuse(`a rule takes one condition, but this has "${names.join('" and "')}"`);
  const [name] = names;
  const value = fields[name];
  const side = name === 'before' || name === 'older' ? 'earlier' : 'later';
  if (name === 'newer' || name === 'older') {
    if (!isAge(value)) refuse(`"${name}" must hold whole numbers of ${UNITS.join(', ')}, as in {"years": 1}`);
    return { side, limit: value };
  }
  const digits = typeof value === 'number' ? String(value) : value;
  if (typeof digits !== 'string' || !/^\d{4,17}$/.test(digits))
    refuse(`"${name}" must be a timestamp of digits, as in "20140126"`);
  return { side, limit: clampTimestamp(digits.slice(0, 14)) };
}

function fieldsOf(json: string, refuse: Refuse): Record<string, unknown> {
  try {
    return JSON.parse(json) as Record<string, unknown>;
  } catch {
    return refuse('the JSON is malformed');
  }
}

function parseRule(line: string, refuse: Refuse): AccessRule {
  const [, key, json] = LINE.exec(line) ?? refuse('a rule is a key, a dash and JSON, in UTF-8');
  if (/^https?:\/\/|^\*(?!,$)/i.test(key)) refuse('a rule starts with a SURT key or "*,", not with a URL or pattern');
  const fields = fieldsOf(json, refuse);
  const stated = fields.access === 'allow_ignore_embargo' ? 'allow' : (fields.access ?? 'exclude');
  const access = ACCESSES.find((known) => known === stated) ?? refuse('"access" must be allow, block or exclude');
  const user = fields.user ?? '';
  if (typeof user !== 'string') refuse('"user" must be a string');
  return { key, access, user: user || undefined, period: periodOf(fields, refuse) };
}

/** Parses a rule file, and throws if any line is malformed. */
export function parseRules({ file, text }: RuleText): AccessRule[] {
  const rules: AccessRule[] = [];
  for (const [i, spaced] of text.split(/\r\n?|\n/).entries()) {
    // `trim` also removes a byte order mark.
    const line = spaced.trim();
    if (line === '' || line.startsWith('#')) continue;
    const refuse: Refuse = (reason) => {
      throw new SurtkitError('unreadable', `line ${i + 1} of the access rules: ${reason}`, { file });
    };
    rules.push(parseRule(line, refuse));
  }
  return rules;
}
