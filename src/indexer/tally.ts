import { QuirkCounter } from '../archive/quirks.js';
import { damageError, SurtkitError, type Damage } from '../core/errors.js';
import type { ReportOptions } from '../core/reporting.js';
import { plural } from '../core/units.js';
import type { CountedRange } from './in-order.js';

/** What indexing found. */
export interface IndexSummary {
  readonly archives: number;
  readonly bytes: number;
  readonly captures: number;
  /** How many ranges of bytes could not be read. */
  readonly damagedRanges: number;
}

/** Counts what the parts of a job found, and passes their damage, warnings and progress on to the caller. */
export class Tally {
  readonly summary = { archives: 0, bytes: 0, captures: 0, damagedRanges: 0 };
  readonly #quirks = new QuirkCounter();
  #plainPages = 0;

  constructor(
    private readonly options: ReportOptions & { readonly strict?: boolean },
    private readonly totalBytes: number | undefined,
  ) {}

  report(damage: Damage): void {
    this.summary.damagedRanges++;
    this.options.onDamage?.(damage);
    if (this.options.strict) throw damageError(damage);
  }

  /** Rethrows an input's error, unless it is an HTML file found in a folder that proved not to be a saved page. */
  countFailure(error: unknown, isOptional = false): void {
    const isPlainPage = isOptional && error instanceof SurtkitError && error.code === 'unsupported';
    if (!isPlainPage) throw error;
    this.#plainPages++;
  }

  countRange({ summary, bytes }: CountedRange): void {
    const { start, captures, quirks, damage } = summary;
    if (start === 0) this.summary.archives++;
    this.summary.bytes += bytes;
    this.summary.captures += captures;
    for (const quirk of quirks) this.#quirks.add(quirk);
    for (const range of damage) this.report(range);
    this.options.onProgress?.({ bytes: this.summary.bytes, totalBytes: this.totalBytes });
  }

  finish(): void {
    const { onWarning } = this.options;
    if (this.#plainPages > 0)
      onWarning?.(`passed over ${plural(this.#plainPages, 'HTML file')} with no note of origin and date`);
    for (const warning of this.#quirks.warnings) onWarning?.(warning);
  }
}
