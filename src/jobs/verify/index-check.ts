import type { Pieces } from '../../core/bytes.js';
import type { Pool } from '../../node/threads/pool.js';
import { claimFaultOf, lengthFaultOf } from '../../retrieve/captured-record.js';
import { Sorter, type SortOptions } from '../../sort/sorter.js';
import type { KnownArchive } from './archive-matcher.js';
import type { Verdicts } from './findings.js';
import { CheckedIndex, OF_OTHER_ARCHIVES } from './index-lines.js';
import {
  formatPlaced,
  HTTP_RESPONSE,
  parsePlaced,
  RECORD,
  type LineFacts,
  type PlacedFacts,
  type RecordFacts,
} from './places.js';

/** The current record, with the indexes that should list it and have not yet shown a line for it. */
interface Awaited {
  readonly archive: number;
  readonly facts: RecordFacts;
  readonly lacking: Set<CheckedIndex>;
}

/** What is kept of a record that an index lacks. */
type Unlisted = Pick<RecordFacts, 'url' | 'kind'> & Pick<LineFacts, 'index'>;

/** If an index lists no record of such a kind, that may be deliberate, so it is noted as unchecked, not as a fault. */
const USUAL_KINDS = new Set(['revisit', 'resource']);

function unlistedLines({ archive, facts: { offset, url, kind }, lacking }: Awaited): string {
  let lines = '';
  for (const { number } of lacking) {
    const unlisted: Unlisted = { index: number, url, kind };
    lines += formatPlaced({ archive, offset, tag: RECORD, json: JSON.stringify(unlisted) });
  }
  return lines;
}

/** Compares indexes with records in bounded memory, by sorting both by archive and offset. Keys are not checked. */
export class IndexCheck {
  readonly #indexes: CheckedIndex[] = [];
  readonly #indexesOf = new Map<KnownArchive, CheckedIndex[]>();
  /** The index and archive numbers of each "lacks this archive" finding, so that it is reported only once. */
  readonly #lackedArchives = new Set<string>();

  constructor(
    /** All archives of the job, by their numbers. */
    private readonly archives: readonly KnownArchive[],
    private readonly verdicts: Verdicts,
  ) {}

  addIndex(archives: readonly KnownArchive[], isOfPackage: boolean): CheckedIndex {
    const index = new CheckedIndex(this.#indexes.length, archives, isOfPackage, this.verdicts);
    this.#indexes.push(index);
    for (const archive of archives) this.#indexesOf.set(archive, [...(this.#indexesOf.get(archive) ?? []), index]);
    return index;
  }

  async #checkLine({ archive: number, offset, json }: PlacedFacts, awaited: Awaited | undefined): Promise<void> {
    const line = JSON.parse(json) as LineFacts;
    const archive = this.archives[number];
    const index = this.#indexes[line.index];
    if (line.fit !== index.bestFits.get(archive)) {
      this.verdicts.unchecked.add(OF_OTHER_ARCHIVES, line.source.replace(/^line \d+ of /, ''));
      return;
    }
    let fault: string | undefined;
    if (awaited?.archive === number && awaited.facts.offset === offset) {
      const { facts, lacking } = awaited;
      const claimFault = claimFaultOf(facts, line);
      if (claimFault === undefined) lacking.delete(index);
      fault = claimFault ?? lengthFaultOf(facts, facts.next, line.length);
      if (fault === undefined) index.kinds.add(facts.kind);
    } else if (!archive.isUnread) {
      fault = 'no intact record starts here';
    }
    if (fault === undefined) return;
    const cause = `${line.source} is wrong: ${fault}`;
    await this.verdicts.report({ kind: 'index', file: archive.file, offset, url: line.url || undefined, cause });
  }

  /** Reports the lines that point at the wrong record, and yields the records that no line points at. */
  async *#match(sorted: Pieces): AsyncGenerator<Uint8Array> {
    let awaited: Awaited | undefined;
    for await (const chunk of sorted) {
      let unlisted = '';
      for (const placed of parsePlaced(chunk)) {
        if (placed.tag !== RECORD) {
          await this.#checkLine(placed, awaited);
          continue;
        }
        if (awaited) unlisted += unlistedLines(awaited);
        const lacking = new Set(this.#indexesOf.get(this.archives[placed.archive]));
        awaited = { archive: placed.archive, facts: JSON.parse(placed.json) as RecordFacts, lacking };
      }
      yield Buffer.from(unlisted);
    }
    if (awaited) yield Buffer.from(unlistedLines(awaited));
  }

  async #judgeUnlisted({ archive: number, offset, json }: PlacedFacts): Promise<void> {
    const { url, kind, index: indexNumber } = JSON.parse(json) as Unlisted;
    const archive = this.archives[number];
    const { file } = archive;
    const index = this.#indexes[indexNumber];
    if (!index.isWhole || index.ambiguous.has(archive)) return;
    const name = index.isOfPackage ? "the package's index" : 'the index';
    if (kind !== HTTP_RESPONSE && !index.kinds.has(kind)) {
      if (USUAL_KINDS.has(kind)) this.verdicts.unchecked.add(`a ${kind} record, as ${name} lists none`, file);
    } else if (index.bestFits.has(archive)) {
      await this.verdicts.report({ kind: 'index', file, offset, url, cause: `${name} lacks this capture` });
    } else if (!this.#lackedArchives.has(`${indexNumber} ${number}`)) {
      this.#lackedArchives.add(`${indexNumber} ${number}`);
      await this.verdicts.report({ kind: 'index', file, cause: `${name} lacks this archive` });
    }
  }

  /** Checks `formatPlaced` lines of all records and indexes. `addIndex` may still be called while `lines` is read. */
  async run(lines: Pieces, pool: Pool, options: SortOptions): Promise<void> {
    const unlisted = this.#match(new Sorter(pool, options).sort(lines));
    // Which kinds of record an index lists is known only at the end, so the unlisted ones wait in a second sorter.
    for await (const chunk of new Sorter(pool, options).sort(unlisted)) {
      for (const placed of parsePlaced(chunk)) await this.#judgeUnlisted(placed);
    }
  }
}
