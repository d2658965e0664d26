// Reads the stored bytes of many records in archive order, and has all threads search them.
import { NEXT_RECORD_SLACK } from '../../archive/archive-file.js';
import type { Capture } from '../../cdx/capture.js';
import { SurtkitError } from '../../core/errors.js';
import { mapInOrder } from '../../core/in-order.js';
import type { Pool } from '../../node/threads/pool.js';
import { joinBytes } from '../../node/threads/task.js';
import type { ArchiveFinder, OpenedArchive } from '../../retrieve/archive-finder.js';
import { groupNeighbours, type Neighbours } from '../extract/archive-order.js';
import { LEAD, type RecordClaim } from './search-records.js';
import { searchTask } from './search-task.js';
import type { Verdict } from './verdict.js';

const READS_IN_FLIGHT = 4;
const BATCH_BYTES = 1 << 20;
/** A larger record is streamed by the retriever. */
const MAX_RECORD_BYTES = 4 << 20;

/** A capture with its stored bytes, as a `RecordBatch` holds them. */
interface Fetched {
  readonly capture: Capture;
  readonly bytes: Uint8Array;
}

/** A capture, with its verdict if a thread could reach one. */
export interface Searched {
  readonly capture: Capture;
  readonly verdict: Verdict | undefined;
}

export const suitsThreads = ({ filename, offset = 0, length = Infinity }: Capture): boolean =>
  filename !== undefined && offset >= LEAD && length <= MAX_RECORD_BYTES;

async function readGroup({ file }: OpenedArchive, { captures, start, end }: Neighbours): Promise<Fetched[]> {
  const bytes = await file.source.read(start - LEAD, LEAD + end - start + NEXT_RECORD_SLACK);
  return captures.map((capture) => {
    const from = capture.offset! - start;
    return { capture, bytes: bytes.subarray(from, from + LEAD + capture.length! + NEXT_RECORD_SLACK) };
  });
}

/** What cannot be read here is tried again by the retriever, which tells why it fails. */
function leaveToRetriever(error: unknown): undefined {
  if (error instanceof SurtkitError) return undefined;
  throw error;
}

/** One archive, which stays open for all its groups, since opening one inside a WACZ costs requests. */
class GroupReader {
  #opening: Promise<OpenedArchive | undefined> | undefined;
  #earlierReads: Promise<unknown> = Promise.resolve();

  constructor(
    readonly name: string,
    private readonly finder: ArchiveFinder,
  ) {}

  /** The first read is part of opening, since only a read shows whether a server has the file. */
  async #readFirst(group: Neighbours): Promise<Fetched[]> {
    let fetched: Fetched[] = [];
    const opening = this.finder.withArchive(group.captures[0], async (archive) => {
      fetched = await readGroup(archive, group);
      return archive;
    });
    this.#opening = opening.catch(leaveToRetriever);
    await this.#opening;
    return fetched;
  }

  async #readLater(group: Neighbours, earlierReads: Promise<unknown>): Promise<Fetched[]> {
    const archive = await this.#opening;
    if (!archive) return [];
    // A deflated entry of a ZIP can only be read forwards.
    if (archive.file.source.earliest !== undefined) await earlierReads;
    return (await readGroup(archive, group).catch(leaveToRetriever)) ?? [];
  }

  read(group: Neighbours): Promise<Fetched[]> {
    const reading = this.#opening ? this.#readLater(group, this.#earlierReads) : this.#readFirst(group);
    this.#earlierReads = Promise.allSettled([this.#earlierReads, reading]).then(() => undefined);
    return reading;
  }

  async close(): Promise<void> {
    await this.#earlierReads;
    const archive = await this.#opening?.catch(() => undefined);
    await archive?.close();
  }
}

async function* fetchRecords(captures: readonly Capture[], finder: ArchiveFinder): AsyncGenerator<Fetched[]> {
  async function* each(): AsyncGenerator<Capture> {
    yield* captures;
  }
  let reader: GroupReader | undefined;
  const closings: Promise<void>[] = [];
  function read(group: Neighbours): Promise<Fetched[]> {
    if (reader?.name !== group.archive) {
      if (reader) closings.push(reader.close());
      reader = new GroupReader(group.archive, finder);
    }
    return reader.read(group);
  }
  try {
    yield* mapInOrder(groupNeighbours(each()), READS_IN_FLIGHT, read);
  } finally {
    await Promise.all([...closings, reader?.close()]);
  }
}

async function* inBatches(groups: AsyncIterable<Fetched[]>): AsyncGenerator<Fetched[]> {
  const batch: Fetched[] = [];
  let size = 0;
  for await (const group of groups) {
    for (const fetched of group) {
      batch.push(fetched);
      size += fetched.bytes.length;
      if (size < BATCH_BYTES) continue;
      yield batch.splice(0);
      size = 0;
    }
  }
  if (batch.length > 0) yield batch;
}

export interface ThreadedSearch {
  readonly search: string;
  readonly finder: ArchiveFinder;
  readonly pool: Pool;
  readonly isGuarded: boolean;
}

/** Searches captures that suit threads and are in archive order. Those that cannot be read are left out. */
export function searchInThreads(
  captures: readonly Capture[],
  { search, finder, pool, isGuarded }: ThreadedSearch,
): AsyncGenerator<Searched[]> {
  return pool.map(inBatches(fetchRecords(captures, finder)), async (batch) => {
    const claims = batch.map(({ capture: { url, timestamp, length }, bytes }): RecordClaim => {
      return { url, timestamp, length: length!, size: bytes.length };
    });
    const batchCaptures = batch.map(({ capture }) => capture);
    const bytes = joinBytes(batch.splice(0).map((fetched) => fetched.bytes));
    const { verdicts } = await pool.run(searchTask, { search, bytes, claims, isGuarded });
    return batchCaptures.map((capture, i) => ({ capture, verdict: verdicts[i] }));
  });
}
