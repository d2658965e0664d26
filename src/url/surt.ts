import { decodeUtf8 } from '../core/byte-string.js';
import { choose } from '../core/errors.js';
import { checkOptions, urlText } from '../core/options.js';
import type { Dialect } from './dialects.js';
import { SURT_OPTIONS } from './option-tables.js';
import { canonicalParts, parsers, resolveDialect, stepsOf, surt as keyOfUrl, type SurtOptions } from './keys.js';
import { formatUrl, keyOfParts } from './layout.js';
import { toASCII } from './uts46-tables.js';
import { provideUts46 } from './uts46.js';

export { resolveDialect, type SurtOptions };

// The functions here are synchronous and cannot load the UTS 46 tables on demand, so this module imports them.
provideUts46(toASCII);

function checked(options: SurtOptions | undefined): SurtOptions | undefined {
  // `urls.map(surt)` passes a number in the place of options.
  if (options === undefined || typeof options === 'number') return undefined;
  checkOptions(options, SURT_OPTIONS);
  return options;
}

const checkedDialect = (options: SurtOptions): Dialect => resolveDialect(checked(options) ?? {});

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
  return keyOfUrl(urlText(url), checked(options));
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

/** One step of {@link explainSurt}, with the key as it was after that step. */
export interface Change {
  /** The step's name, or `parse` for the first entry. */
  readonly step: string;
  readonly key: string;
}

/** How {@link surt} arrives at a key: the URL as parsed, and then each step that changed it. */
export function explainSurt(url: string | URL, options: SurtOptions = {}): Change[] {
  const dialect = checkedDialect(options);
  let parts = choose('parser', parsers, dialect.parser)(urlText(url));
  const changes: Change[] = [{ step: 'parse', key: keyOfParts(parts, dialect.layout) }];
  for (const [i, step] of stepsOf(dialect).entries()) {
    if (typeof parts === 'string') break;
    parts = step(parts);
    const key = keyOfParts(parts, dialect.layout);
    const listed = dialect.steps[i];
    if (key !== changes.at(-1)!.key)
      changes.push({ step: typeof listed === 'string' ? listed : listed.name || 'custom', key });
  }
  return changes;
}
