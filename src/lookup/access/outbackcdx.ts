// Turns what OutbackCDX answers at /NAME/access/rules and /NAME/access/policies into the lines of an .aclj file.
import { SurtkitError } from '../../core/errors.js';
import { isObject, isTexts } from '../../core/options.js';
import { toTimestamp } from '../../core/timestamp.js';
import { surt } from '../../url/keys.js';
import { completeUrl } from '../ranges.js';
import { ANY_URL, EXACT, parseRules, type RuleText } from './rule.js';

interface OutbackRange {
  readonly start?: string | number | null;
  readonly end?: string | number | null;
}

interface OutbackRule {
  readonly id?: number;
  readonly policyId: number;
  readonly urlPatterns: string[];
  readonly captured?: OutbackRange | null;
  readonly accessed?: OutbackRange | null;
  readonly period?: Record<string, number> | null;
}

interface OutbackPolicy {
  readonly id: number;
  readonly accessPoints: string[];
}

/** An OutbackCDX rule, narrowed to one of its URL patterns. */
interface KeyedRule {
  readonly name: string;
  readonly pattern: string;
  readonly accessPoints: readonly string[];
  /** The date condition of the .aclj line, such as `{ before: '20140126000000' }`. */
  readonly condition: object | undefined;
}

/** Thrown for a rule that .aclj cannot express. */
class Inexpressible extends Error {}

function listIn<Item>({ file, text }: RuleText, field: string, what: string): Item[] {
  let list: unknown;
  try {
    list = JSON.parse(text.trim());
  } catch (error) {
    throw new SurtkitError('unreadable', `not JSON: ${(error as Error).message}`, { file });
  }
  if (Array.isArray(list) && list.every((item) => isObject(item) && isTexts(Reflect.get(item, field))))
    return list as Item[];
  throw new SurtkitError('unreadable', `not a list of OutbackCDX's ${what}, each with "${field}"`, { file });
}

function keysOf(pattern: string): string[] {
  if (pattern === '*') return [ANY_URL];
  if (pattern === '' || /^\*\..*\//.test(pattern)) throw new Inexpressible(`"${pattern}" is no URL pattern`);
  if (pattern.startsWith('*.')) {
    const host = pattern.slice(2).toLowerCase().split('.').reverse().join(',');
    return [`${host})`, `${host},`, `${host}:`];
  }
  return pattern.endsWith('*') ? [surt(completeUrl(pattern.slice(0, -1)))] : [surt(completeUrl(pattern)) + EXACT];
}

/**
 * Converts a date to whole seconds, as captures are timed. The caller picks the rounding that keeps the limit's
 * meaning.
 */
function timestampOf(date: string | number, round: (seconds: number) => number): string {
  const time = new Date(date).getTime();
  if (Number.isNaN(time)) throw new Inexpressible(`"${date}" is no date`);
  return toTimestamp(new Date(round(time / 1000) * 1000));
}

function conditionOf({ captured, accessed, period }: OutbackRule): object | undefined {
  if (accessed?.start ?? accessed?.end) throw new Inexpressible('it depends on the date of access');
  const conditions: object[] = [];
  if (captured?.start) conditions.push({ after: timestampOf(captured.start, Math.floor) });
  if (captured?.end) conditions.push({ before: timestampOf(captured.end, Math.ceil) });
  const age = Object.entries(period ?? {}).filter(([, count]) => count !== 0);
  if (age.some(([, count]) => count < 0)) throw new Inexpressible('its embargo is negative');
  if (age.length > 0) conditions.push({ newer: Object.fromEntries(age) });
  if (conditions.length > 1) throw new Inexpressible('it has more than one of a start, an end and an embargo');
  return conditions.at(0);
}

/** Groups rules by key. In OutbackCDX the last matching rule wins, so one without dates replaces all earlier ones. */
function groupByKey(rules: OutbackRule[], policies: OutbackPolicy[], faults: Set<string>): Map<string, KeyedRule[]> {
  const groups = new Map<string, KeyedRule[]>();
  for (const rule of rules.toSorted((a, b) => (a.id ?? 0) - (b.id ?? 0))) {
    const name = `rule ${rule.id ?? 'without an id'} (${rule.urlPatterns.join(' ')})`;
    try {
      const accessPoints = policies.find(({ id }) => id === rule.policyId)?.accessPoints;
      if (!accessPoints) throw new Inexpressible(`its policy ${rule.policyId} is not among the policies`);
      const condition = conditionOf(rule);
      for (const pattern of rule.urlPatterns) {
        for (const key of keysOf(pattern)) {
          const earlier = condition ? (groups.get(key) ?? []) : [];
          groups.set(key, [...earlier, { name, pattern, accessPoints, condition }]);
        }
      }
    } catch (error) {
      if (!(error instanceof Inexpressible)) throw error;
      faults.add(`${name}: ${error.message}`);
    }
  }
  return groups;
}

/**
 * Reports a dated rule that lifts an earlier dated denial. The later wins in OutbackCDX, but the stricter would here.
 */
function noteOverrides(group: readonly KeyedRule[], accessPoint: string, faults: Set<string>): void {
  let denial: KeyedRule | undefined;
  for (const rule of group.filter(({ condition }) => condition)) {
    if (!rule.accessPoints.includes(accessPoint)) denial = rule;
    else if (denial) faults.add(`${rule.name}: it lifts ${denial.name}, and both have dates`);
  }
}

function lineOf(key: string, rule: KeyedRule, accessPoint: string, user?: string): string {
  const access = rule.accessPoints.includes(accessPoint) ? 'allow' : 'exclude';
  return `${key} - ${JSON.stringify({ access, user, ...rule.condition, url: rule.pattern })}\n`;
}

/**
 * Converts the rules to .aclj. Those of `accessPoint` apply to everybody, and each other access point becomes a user.
 */
export function convertOutbackRules(rulesFile: RuleText, policiesFile: RuleText, accessPoint: string): string {
  const rules = listIn<OutbackRule>(rulesFile, 'urlPatterns', 'rules');
  const policies = listIn<OutbackPolicy>(policiesFile, 'accessPoints', 'policies');
  const points = new Set(policies.flatMap(({ accessPoints }) => accessPoints));
  if (!points.has(accessPoint)) {
    const reason = `no policy has the access point "${accessPoint}"; choose from ${[...points].join(', ')}`;
    throw new SurtkitError('bad-option', reason, { option: 'accessPoint' });
  }
  const faults = new Set<string>();
  const lines: string[] = [];
  for (const [key, group] of groupByKey(rules, policies, faults)) {
    for (const point of points) {
      const user = point === accessPoint ? undefined : point;
      const isAlike = ({ accessPoints }: KeyedRule): boolean =>
        accessPoints.includes(point) === accessPoints.includes(accessPoint);
      if (user !== undefined && group.every(isAlike)) continue;
      noteOverrides(group, point, faults);
      lines.push(...group.map((rule) => lineOf(key, rule, point, user)));
    }
  }
  const { file } = rulesFile;
  if (faults.size > 0) throw new SurtkitError('unsupported', `.aclj cannot say ${[...faults].join('; ')}`, { file });
  // pywb needs the lines in reverse order.
  const text = lines.sort().reverse().join('');
  parseRules({ file, text });
  return text;
}
