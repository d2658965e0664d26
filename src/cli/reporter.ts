import { createRequire } from 'node:module';
import type { SingleBar } from 'cli-progress';
import type { Damage } from '../core/errors.js';
import type { Progress, ReportOptions } from '../core/reporting.js';
import { formatBytes } from '../core/units.js';
import { EXIT, noteStatus } from './status.js';
import { isTerminal, say } from './terminal.js';

/** The progress bar appears after this many milliseconds, so that a quick job shows none. */
const BAR_DELAY = 300;

function describeDamage({ file, offset, length, cause, uncertain }: Damage): string {
  const doubt = uncertain
    ? `; the records in the next ${uncertain.length} bytes were listed, but may be part of its payload`
    : '';
  return `${file}, offset ${offset}: ${cause} (${length} bytes)${doubt}`;
}

/** Prints a job's progress, warnings and damage on stderr. */
export class Reporter implements ReportOptions {
  readonly #start = Date.now();
  #bar: SingleBar | undefined;
  #bytes = 0;

  constructor(
    /** The bar is off by default if stdout is a terminal too, where it would be mixed up with the data. */
    private readonly showsProgress = isTerminal('stderr') && !isTerminal('stdout'),
  ) {}

  static for({ output }: { readonly output?: string }): Reporter {
    return new Reporter(isTerminal('stderr') && ((output ?? '-') !== '-' || !isTerminal('stdout')));
  }

  /** The library options through which a job reports to this. */
  get options(): Required<ReportOptions> {
    return { onDamage: this.onDamage, onProgress: this.onProgress, onWarning: this.onWarning };
  }

  readonly onWarning = say;

  readonly onDamage = (damage: Damage): void => {
    say(describeDamage(damage));
    noteStatus(EXIT.damaged);
  };

  readonly onProgress = ({ bytes, totalBytes }: Progress): void => {
    const elapsed = Date.now() - this.#start;
    this.#bytes = bytes;
    if (!this.showsProgress || elapsed < BAR_DELAY) return;
    if (!this.#bar) {
      const { SingleBar, Presets } = createRequire(import.meta.url)('cli-progress') as typeof import('cli-progress');
      const format =
        totalBytes === undefined ? '{done}, {rate}/s' : '{bar} {percentage}%, {done}, {rate}/s, {eta_formatted} left';
      this.#bar = new SingleBar(
        { format, barsize: 24, clearOnComplete: true, linewrap: true, etaBuffer: 100 },
        Presets.shades_classic,
      );
    }
    const payload = { done: formatBytes(bytes), rate: formatBytes((1000 * bytes) / elapsed) };
    if (this.#bar.isActive) this.#bar.update(bytes, payload);
    else this.#bar.start(totalBytes ?? Infinity, bytes, payload);
  };

  /** Awaits a job and stops the progress bar. If progress is shown, it then prints a summary made by `describe`. */
  async watch<Result>(job: Promise<Result>, describe?: (result: Result) => string): Promise<Result> {
    const result = await job.finally(() => this.#bar?.stop());
    if (describe && this.showsProgress)
      say(`${describe(result)} (${formatBytes(this.#bytes)} in ${((Date.now() - this.#start) / 1000).toFixed(1)} s)`);
    return result;
  }
}
