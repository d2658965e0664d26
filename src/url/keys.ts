// Makes keys in every dialect. Unlike surt.ts, it does not import the UTS 46 tables, so a bundle can load them lazily.
import { choose } from '../core/errors.js';
import { dialects, type Dialect, type DialectName, type ParserName } from './dialects.js';
import { internationalKey } from './international.js';
import { keyOfParts } from './layout.js';
import { parseJwarc } from './parsers/jwarc.js';
import { parseOutbackcdx } from './parsers/outbackcdx.js';
import { parsePywb } from './parsers/pywb.js';
import { parseWarcio } from './parsers/warcio.js';
import { parseWayback } from './parsers/wayback.js';
import type { Parser, UrlParts } from './parts.js';
import { quickRouteOf } from './quick-routes.js';
import { ordinaryKey } from './shortcut.js';
import type { Step } from './step.js';
import { steps } from './steps.js';

/** Options of {@link surt} and {@link canonicalize}. */
export interface SurtOptions {
  /** Default: `pywb`. */
  readonly dialect?: DialectName | Dialect;
}

export const parsers: Record<ParserName, Parser> = {
  pywb: parsePywb,
  wayback: parseWayback,
  jwarc: parseJwarc,
  outbackcdx: parseOutbackcdx,
  warcio: parseWarcio,
};
const resolvedSteps = new WeakMap<Dialect, Step[]>();

export function resolveDialect({ dialect = 'pywb' }: SurtOptions): Dialect {
  return typeof dialect === 'string' ? choose('dialect', dialects, dialect) : dialect;
}

export function stepsOf(dialect: Dialect): Step[] {
  let resolved = resolvedSteps.get(dialect);
  if (!resolved) {
    resolved = dialect.steps.map((step) => (typeof step === 'string' ? choose('step', steps, step) : step));
    resolvedSteps.set(dialect, resolved);
  }
  return resolved;
}

export function canonicalParts(url: string, dialect: Dialect): UrlParts | string {
  let parts = choose('parser', parsers, dialect.parser)(url);
  if (typeof parts === 'string') return parts;
  const route = quickRouteOf(dialect);
  if (route) return route.canonicalParts(parts);
  for (const step of stepsOf(dialect)) parts = step(parts);
  return parts;
}

/** The key of a URL. A dialect other than the default may need the UTS 46 tables; see uts46.ts. */
export function surt(url: string, options?: SurtOptions): string {
  const dialect = options ? resolveDialect(options) : dialects.pywb;
  const key =
    dialect === dialects.pywb ? (ordinaryKey(url) ?? internationalKey(url)) : quickRouteOf(dialect)?.quickKey(url);
  return key ?? keyOfParts(canonicalParts(url, dialect), dialect.layout);
}
