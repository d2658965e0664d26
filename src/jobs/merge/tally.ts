import type { ReportOptions } from '../../core/reporting.js';
import type { IndexReader, ScanOptions } from '../../formats/index-reader.js';
import type { LineFormat } from '../../formats/lines.js';
import type { ConversionReport } from './convert.js';

/** Totals the reports of all chunks. Inputs may be read twice, but each problem is reported to the caller only once. */
export class Tally {
  isEmpty = true;
  malformedLines = 0;
  droppedLines = 0;
  withheldLines = 0;
  #damageSeen = 0;
  #damageReported = 0;
  #bytesRead = 0;
  #bytesReported = 0;
  readonly #warnings = new Set<string>();

  constructor(private readonly options: ScanOptions) {}

  /** The options for the reader of the inputs. */
  get scanOptions(): ScanOptions {
    const onProgress: ReportOptions['onProgress'] = (progress) => {
      this.#bytesRead = progress.bytes;
      if (progress.bytes < this.#bytesReported) return;
      this.#bytesReported = progress.bytes;
      this.options.onProgress?.(progress);
    };
    const onWarning = (message: string): void => {
      if (!this.#warnings.has(message)) this.options.onWarning?.(message);
      this.#warnings.add(message);
    };
    return { ...this.options, onProgress, onWarning };
  }

  /** Adds a chunk's report. `size` is the length in bytes of its lines after conversion to `format`. */
  add(report: ConversionReport, size: number, format: LineFormat): void {
    this.isEmpty &&= size === report.metadataSize;
    this.malformedLines += report.malformedLines;
    this.droppedLines += report.droppedLines;
    this.withheldLines += report.withheldLines;
    for (const name of report.droppedFields) format.droppedFields.add(name);
    for (const range of report.damage) {
      this.#damageSeen++;
      if (this.#damageSeen <= this.#damageReported) continue;
      this.#damageReported++;
      this.options.onDamage?.(range);
    }
  }

  /** Resets the counts before the inputs are read a second time. */
  restart(reader: IndexReader): void {
    this.malformedLines = 0;
    this.droppedLines = 0;
    this.withheldLines = 0;
    this.#damageSeen = 0;
    reader.countRead(-this.#bytesRead);
  }
}
