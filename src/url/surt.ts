import { decodeUtf8 } from '../core/byte-string.js';
import { choose } from '../core/errors.js';
import { checkOptions, urlText } from '../core/options.js';
import { dialects, type Dialect, type DialectName, type ParserName } from './dialects.js';
import { formatKey, formatUrl } from './layout.js';
import { SURT_OPTIONS } from './option-tables.js';
import { parseJwarc } from './parsers/jwarc.js';
import { parseOutbackcdx } from './parsers/outbackcdx.js';
import { parsePywb } from './parsers/pywb.js';
import { parseWarcio } from './parsers/warcio.js';
import { parseWayback } from './parsers/wayback.js';
import type { Parser, UrlParts } from './parts.js';
import { escapeBlanks } from './percent.js';
import { parsePlainUrl, plainKey } from './plain.js';
import { ordinaryKey } from './shortcut.js';
import { steps, type Step } from './steps.js';

/** Options of {@link surt} and {@link canonicalize}. */
export interface SurtOptions {
  /** Default: `pywb`. */
  readonly dialect?: DialectName | Dialect;
}

const parsers: Record<ParserName, Parser> = {
  pywb: parsePywb,
  wayback: parseWayback,
  jwarc: parseJwarc,
  outbackcdx: parseOutbackcdx,
  warcio: parseWarcio,
};
const nameOfDialect = new Map(Object.entries(dialects).map(([name, dialect]) => [dialect, name as DialectName]));
const resolvedSteps = new WeakMap<Dialect, Step[]>();

export function resolveDialect({ dialect = 'pywb' }: SurtOptions): Dialect {
  return typeof dialect === 'string' ? choose('dialect', dialects, dialect) : dialect;
}

function checkedDialect(options: SurtOptions): Dialect {
  checkOptions(options, SURT_OPTIONS);
  return resolveDialect(options);
}

function stepsOf(dialect: Dialect): Step[] {
  let resolved = resolvedSteps.get(dialect);
  if (!resolved) {
    resolved = dialect.steps.map((step) => (typeof step === 'string' ? choose('step', steps, step) : step));
    resolvedSteps.set(dialect, resolved);
  }
  return resolved;
}

function keyOf(parts: UrlParts | string, { layout = {} }: Dialect): string {
  return escapeBlanks(typeof parts === 'string' ? parts : decodeUtf8(formatKey(parts, layout))) || '-';
}

export function canonicalParts(url: string, dialect: Dialect): UrlParts | string {
  let parts = choose('parser', parsers, dialect.parser)(url);
  if (typeof parts !== 'string') for (const step of stepsOf(dialect)) parts = step(parts);
  return parts;
}

function shortcutKey(url: string, dialect: Dialect): string | undefined {
  const name = nameOfDialect.get(dialect);
  const plain = name && parsePlainUrl(url, ordinaryKey(url));
  return plain && plainKey(plain, name);
}

/**
 * The sort-friendly key under which indexes file a URL. It takes linear time and never throws on any string. A key is
 * never empty and holds no space or control character.
 *
 * @example
 * ```ts
 * surt('https://www.Example.com/a/?b=2&a=1'); // 'com,example)/a?a=1&b=2'
 * ```
 */
export function surt(url: string | URL, options?: SurtOptions): string {
  const text = urlText(url);
  const dialect = options === undefined ? dialects.pywb : checkedDialect(options);
  const key = dialect === dialects.pywb ? ordinaryKey(text) : shortcutKey(text, dialect);
  return key ?? keyOf(canonicalParts(text, dialect), dialect);
}

/**
 * The canonical form of a URL: what {@link surt} makes of it, written as a URL. A URL that the dialect cannot parse
 * comes back as it is.
 *
 * @example
 * ```ts
 * canonicalize('https://www.Example.com/a/?b=2&a=1'); // 'https://example.com/a?a=1&b=2'
 * ```
 */
export function canonicalize(url: string | URL, options: SurtOptions = {}): string {
  const parts = canonicalParts(urlText(url), checkedDialect(options));
  return typeof parts === 'string' ? urlText(url) : decodeUtf8(formatUrl(parts));
}

/** What a step made of the key. */
export interface Change {
  /** `parse` for the first, and otherwise the step's name. */
  readonly step: string;
  readonly key: string;
}

/** How {@link surt} arrives at a key: the URL as parsed, and then each step that changed it. */
export function explainSurt(url: string | URL, options: SurtOptions = {}): Change[] {
  const dialect = checkedDialect(options);
  let parts = choose('parser', parsers, dialect.parser)(urlText(url));
  const changes: Change[] = [{ step: 'parse', key: keyOf(parts, dialect) }];
  for (const [i, step] of stepsOf(dialect).entries()) {
    if (typeof parts === 'string') break;
    parts = step(parts);
    const key = keyOf(parts, dialect);
    const listed = dialect.steps[i];
    if (key !== changes.at(-1)!.key)
      changes.push({ step: typeof listed === 'string' ? listed : listed.name || 'custom', key });
  }
  return changes;
}
