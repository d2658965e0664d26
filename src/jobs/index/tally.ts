import { QuirkCounter } from '../../archive/quirks.js';
import { damageError, SurtkitError, type Damage } from '../../core/errors.js';
import type { ReportOptions } from '../../core/reporting.js';
import { plural } from '../../core/units.js';
import type { InputPart } from './parts.js';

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

  /** Adds a part to the summary, or throws its error if it failed. */
  count(part: InputPart): void {
    if ('error' in part) {
      const isPlainPage =
        part.input.isOptional && part.error instanceof SurtkitError && part.error.code === 'unsupported';
      if (!isPlainPage) throw part.error;
      this.#plainPages++;
      return;
    }
    const { start, captures, quirks, damage } = part.summary;
    if (start === 0) this.summary.archives++;
    this.summary.bytes += part.bytes;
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
