import { BOOLEAN, checkOptions, type OptionTable } from '../core/options.js';
import { dialects, type Dialect } from './dialects.js';
import type { Layout } from './layout.js';
import { PYWB_OPTIONS } from './option-tables.js';
import type { StepName } from './steps.js';

/** The keyword options of Python's `surt()`. Each of these is true by default; see {@link Layout} for the others. */
export interface PywbOptions extends Layout {
  /** Python's `host_massage`. */
  readonly stripWww?: boolean;
  /**
   * Python's `host_lowercase`. With false, only the host's escapes keep their case: its letters are still lowercased.
   */
  readonly lowercaseHost?: boolean;
  /** Python's `port_strip_default`. */
  readonly stripDefaultPort?: boolean;
  /** Python's `path_lowercase`. */
  readonly lowercasePath?: boolean;
  /** Python's `path_strip_session_id`. */
  readonly stripPathSessionIds?: boolean;
  /** Python's `path_strip_trailing_slash_unless_empty`. */
  readonly stripTrailingSlash?: boolean;
  /** Python's `query_lowercase`. */
  readonly lowercaseQuery?: boolean;
  /** Python's `query_strip_session_id`. */
  readonly stripQuerySessionIds?: boolean;
  /** Python's `query_alpha_reorder`. */
  readonly sortQuery?: boolean;
  /** Python's `query_strip_empty`. */
  readonly stripEmptyQuery?: boolean;
}

const STEP_OF_OPTION: Record<Exclude<keyof PywbOptions, keyof Layout>, StepName> = {
  stripWww: 'stripWww',
  lowercaseHost: 'lowercaseHostEscapes',
  stripDefaultPort: 'stripDefaultPort',
  lowercasePath: 'lowercasePath',
  stripPathSessionIds: 'stripPathSessionIds',
  stripTrailingSlash: 'stripTrailingSlash',
  lowercaseQuery: 'lowercaseQuery',
  stripQuerySessionIds: 'stripQuerySessionIds',
  sortQuery: 'sortArgumentsByName',
  stripEmptyQuery: 'stripEmptyQuery',
};

/** The `pywb` dialect with options of Python's `surt()`. */
export function pywbDialect(options: PywbOptions): Dialect {
  checkOptions(options, PYWB_OPTIONS);
  const skipped: unknown[] = Object.entries(STEP_OF_OPTION).map(
    ([name, step]) => options[name as keyof PywbOptions] === false && step,
  );
  return { parser: 'pywb', steps: dialects.pywb.steps.filter((step) => !skipped.includes(step)), layout: options };
}

const LEGACY_STEPS: Partial<Record<StepName, StepName>> = {
  decodeHost: 'decodeHostToText',
  escapeHostOnce: 'escapeHost',
  decodePath: 'decodePathToText',
  decodeQuery: 'decodeQueryToText',
};

/** The `wayback` dialect. With `legacyEscaping`, `%E9` gives `%25e9`, as in webarchive-commons before 1.3. */
export function waybackDialect(options: { readonly legacyEscaping?: boolean }): Dialect {
  checkOptions(options, { legacyEscaping: BOOLEAN } satisfies OptionTable<typeof options>);
  if (!options.legacyEscaping) return dialects.wayback;
  return { parser: 'wayback', steps: dialects.wayback.steps.map((step) => LEGACY_STEPS[step as StepName] ?? step) };
}
