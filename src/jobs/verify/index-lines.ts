import { archiveNameOf, type Capture } from '../../cdx/capture.js';
import type { IndexLine } from '../../cdx/line.js';
import { toMovable, visitLines } from '../../formats/chunk-lines.js';
import type { IndexChunk } from '../../formats/index-chunks.js';
import { captureOf } from '../../lookup/results.js';
import { ArchiveMatcher, type KnownArchive } from './archive-matcher.js';
import type { Verdicts } from './findings.js';
import { formatPlaced, INDEX_LINE, type LineFacts } from './places.js';

export const OF_OTHER_ARCHIVES = 'an index line of an archive that was not given';

/** An index that is checked against some archives: the one that the user gave, or that of a package. */
export class CheckedIndex {
  /** The best `fit` of any file name for each archive. A worse fit means another archive of that base name. */
  readonly bestFits = new Map<KnownArchive, number>();
  /** Archives whose lines cannot be identified, since other archives have the same name. */
  readonly ambiguous = new Set<KnownArchive>();
  /** The kinds of record that the index has been seen to list. */
  readonly kinds = new Set<string>();
  /** Whether the index has been read to its end. */
  isWhole = false;
  readonly #matcher: ArchiveMatcher;
  readonly #missingNames = new Set<string>();

  constructor(
    /** Its position in the job's list of indexes. */
    readonly number: number,
    readonly archives: readonly KnownArchive[],
    /** A package's index must name no other archives than its own. */
    readonly isOfPackage: boolean,
    private readonly verdicts: Verdicts,
  ) {
    this.#matcher = new ArchiveMatcher(archives);
  }

  async #noteMissing(filename: string, { url }: Capture, file: string): Promise<void> {
    if (!this.isOfPackage) {
      this.verdicts.unchecked.add(OF_OTHER_ARCHIVES, file);
    } else if (!this.#missingNames.has(filename)) {
      this.#missingNames.add(filename);
      const cause = `the index names ${filename}, which is not in the package`;
      await this.verdicts.report({ kind: 'index', file, url, cause });
    }
  }

  /** The line to sort for a capture, or `''` if it leads to no archive of the job. */
  async #place(capture: Capture, file: string, number: number): Promise<string> {
    const { url, timestamp, offset, length } = capture;
    const filename = archiveNameOf(capture);
    if (filename === undefined || offset === undefined) {
      this.verdicts.unchecked.add('an index line without a file name and an offset', file);
      return '';
    }
    const matches = this.#matcher.match(filename);
    if (matches.length === 0) {
      await this.#noteMissing(filename, capture, file);
      return '';
    }
    if (matches.length > 1) {
      for (const { archive } of matches) this.ambiguous.add(archive);
      this.verdicts.unchecked.add('an index line whose file name fits several archives', file);
      return '';
    }
    const [{ archive, fit }] = matches;
    this.bestFits.set(archive, Math.max(fit, this.bestFits.get(archive) ?? 0));
    const facts: LineFacts = { url, timestamp, length, index: this.number, fit, source: `line ${number} of ${file}` };
    return formatPlaced({ archive: archive.number, offset, tag: INDEX_LINE, json: JSON.stringify(facts) });
  }

  /** Turns the index into lines that sort by archive and offset. */
  async *placedLines(chunks: AsyncIterable<IndexChunk>): AsyncGenerator<Uint8Array> {
    let linesBefore = 0;
    for await (const chunk of toMovable(chunks)) {
      if (chunk.offset === 0) linesBefore = 0;
      const file = chunk.origin.name;
      const lines: { line: IndexLine | undefined; offset: number; number: number }[] = [];
      linesBefore += visitLines(chunk, (line, _text, offset, number) =>
        lines.push({ line, offset, number: linesBefore + number + 1 }),
      );
      let text = '';
      for (const { line, offset, number } of lines) {
        if (line) text += await this.#place(captureOf(line), file, number);
        else await this.verdicts.report({ kind: 'index', file, offset, cause: `line ${number} is malformed` });
      }
      yield Buffer.from(text);
    }
    this.isWhole = true;
  }
}
