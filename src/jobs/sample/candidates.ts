import type { ByteString } from '../../core/byte-string.js';
import { plausibleTimes } from '../../core/timestamp.js';
import type { LineFields } from '../../lookup/filters.js';
import type { Task } from '../../node/threads/task.js';
import { prepareScan, type PartQuery } from '../pass/part-task.js';
import { LineCollector, type SelectedLines, type Spare } from '../pass/select-task.js';

interface Strata {
  readonly perYear?: boolean;
  readonly distinctUrls?: boolean;
}

/** Decides which lines are eligible for a sample. Lines must come in key order. */
export class Candidates {
  /** With `distinctUrls`, the key and the year of the first and the last candidate. */
  firstUrl: ByteString | undefined;
  lastUrl: ByteString | undefined;
  readonly #plausibleTime = plausibleTimes();

  constructor(private readonly strata: Strata) {}

  /** The year whose sample a line is eligible for (0 without `perYear`), or `undefined` if it is not eligible. */
  yearOf(line: LineFields): number | undefined {
    const { perYear, distinctUrls } = this.strata;
    const year = perYear ? Math.floor(this.#plausibleTime(line.timestamp) / 1e10) : 0;
    if (perYear && year === 0) return undefined;
    if (!distinctUrls) return year;
    const url = line.text.slice(0, line.key.length + (perYear ? 5 : 1));
    if (url === this.lastUrl) return undefined;
    this.firstUrl ??= url;
    this.lastUrl = url;
    return year;
  }
}

interface PartCandidates extends SelectedLines, Pick<Candidates, 'firstUrl' | 'lastUrl'> {
  /** Two 32-bit numbers for each line: its year, and where its line feed is. */
  readonly table: ArrayBuffer;
}

interface CandidatesInput extends PartQuery, Spare, Strata {
  readonly spareTable?: ArrayBuffer;
}

/** Lists the eligible lines of a part. One thread does the drawing, since each draw depends on all earlier ones. */
export const candidatesTask: Task<CandidatesInput, PartCandidates> = {
  name: 'candidates',
  async run(part) {
    const scan = await prepareScan(part);
    const candidates = new Candidates(part);
    const lines = new LineCollector(part.spare);
    let table = new Uint32Array(part.spareTable ?? new ArrayBuffer(64 << 10));
    const edges = scan((line) => {
      const year = candidates.yearOf(line);
      if (year === undefined) return;
      const row = 2 * lines.count;
      if (row === table.length) {
        const larger = new Uint32Array(2 * row);
        larger.set(table);
        table = larger;
      }
      lines.add(line);
      table[row] = year;
      table[row + 1] = lines.length - 1;
    }, lines.flush);
    const { buffer, length, count } = lines;
    const { firstUrl, lastUrl } = candidates;
    return { ...edges, buffer, length, count, firstUrl, lastUrl, table: table.buffer };
  },
};
