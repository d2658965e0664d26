// Fetches the records of neighbouring captures with one read, and keeps a few such reads in flight.
import { ArchiveFile, NEXT_RECORD_SLACK } from '../../archive/archive-file.js';
import { archiveNameOf, type Capture } from '../../cdx/capture.js';
import type { ByteSource } from '../../core/byte-source.js';
import { concatBytes } from '../../core/bytes.js';
import { SurtkitError } from '../../core/errors.js';
import { mapInOrder } from '../../core/in-order.js';
import { nodeRuntime } from '../../node/runtime.js';
import {
  ArchiveFinder,
  type ArchiveUse,
  type OpenedArchive,
  type RetrieveOptions,
} from '../../retrieve/archive-finder.js';
import { claimFaultOf } from '../../retrieve/captured-record.js';
import { USUAL_REQUEST } from '../../retrieve/requests.js';
import type { Neighbours } from './archive-order.js';
import type { Slot, Spool } from './spool.js';

const IN_FLIGHT = 6;
/** The most bytes that one HTTP request asks for. */
const PIECE = 8 << 20;
/** Extra bytes read after a group, to confirm where its last record ends and to get a request record that follows. */
const MARGIN_AFTER = NEXT_RECORD_SLACK + 16;
/** This many captures of a group are tried, as one may be damaged, to tell its archive from others of that name. */
const CLAIMS_TRIED = 3;

/** A group with its archive, unless none was found that holds it. */
interface FetchedGroup {
  readonly group: Neighbours;
  readonly archive?: OpenedArchive;
  readonly file?: ArchiveFile;
}

interface ScreenedGroup extends FetchedGroup {
  readonly members?: Map<Capture, Uint8Array>;
}

/** Picks in advance the captures whose gzip members can be copied unchanged. */
export interface Screener {
  screen(file: ArchiveFile, captures: readonly Capture[]): Promise<Map<Capture, Uint8Array>>;
  /** Awaits a result, and runs the thread pool's jobs on this thread meanwhile. */
  readonly wait: <Result>(result: Promise<Result>) => Promise<Result>;
}

export interface BroughtCapture {
  readonly capture: Capture;
  /** The capture's stored gzip member, if the screener found that it can be copied unchanged. */
  readonly member: Uint8Array | undefined;
}

/** A range of a source that has been downloaded. */
interface Piece {
  readonly start: number;
  readonly end: number;
  readonly slot: Slot;
}

/** A source whose downloaded pieces are read from the spool. Anything else is fetched when it is asked for. */
function spooledSource(source: ByteSource, pieces: readonly Piece[], spool: Spool): ByteSource {
  const start = pieces[0].start;
  const last = pieces.at(-1)!;
  // A short piece shows where the archive ends. A resumed run may not have learned the size from the server.
  const size = last.end - last.start < last.slot.capacity ? last.end : source.size;
  function read(offset: number, length: number): Uint8Array | Promise<Uint8Array> {
    const end = Math.min(offset + length, size);
    if (offset < start || end > last.end) return source.read(offset, length);
    const parts = pieces
      .filter((piece) => piece.start < end && piece.end > offset)
      .map((piece) => {
        const from = Math.max(offset, piece.start);
        return spool.read(piece.slot, from - piece.start, Math.min(end, piece.end) - from);
      });
    return parts.length === 1 ? parts[0] : concatBytes(parts);
  }
  return { name: source.name, size, remote: true, modified: source.modified, read };
}

function liesWithin({ archive, start, end }: Neighbours, capture: Capture): boolean {
  const { offset } = capture;
  return archive === archiveNameOf(capture) && offset !== undefined && offset >= start && offset < end;
}

/** An `ArchiveFinder` that prefetches groups of records, and reads the current group from the prefetched bytes. */
export class Fetcher extends ArchiveFinder {
  /** The latest group's archive stays open for the next group, since opening one inside a WACZ costs requests. */
  #latest: { readonly name: string; readonly opening: Promise<OpenedArchive | undefined> } | undefined;
  #present: { readonly group: Neighbours; readonly file: ArchiveFile } | undefined;
  readonly #open = new Set<OpenedArchive>();
  /** A deflated ZIP entry can only be read forwards, so this promise chain reads its groups one at a time. */
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly settings: RetrieveOptions,
    private readonly spool: Spool,
  ) {
    super(settings, nodeRuntime);
  }

  override withArchive<Result>(capture: Capture, read: ArchiveUse<Result>): Promise<Result> {
    const present = this.#present;
    if (!present || !liesWithin(present.group, capture)) return super.withArchive(capture, read);
    return read({ file: present.file, close: async () => undefined }, capture);
  }

  #slotsFor({ start, end }: Neighbours): { start: number; slot: Slot }[] {
    const slots = [];
    for (let at = Math.max(0, start - USUAL_REQUEST); at < end + MARGIN_AFTER; at += PIECE) {
      slots.push({ start: at, slot: this.spool.reserve(Math.min(PIECE, end + MARGIN_AFTER - at)) });
    }
    return slots;
  }

  async #download(source: ByteSource, slots: readonly { start: number; slot: Slot }[]): Promise<ByteSource> {
    const pieces: Piece[] = [];
    for (const { start, slot } of slots) {
      const name = `${source.name} ${start} ${slot.capacity}`;
      const length = await this.spool.fill(slot, name, () => source.read(start, slot.capacity));
      pieces.push({ start, end: start + length, slot });
      if (length < slot.capacity) break;
    }
    return spooledSource(source, pieces, this.spool);
  }

  /** Downloads a group's bytes to the spool, and returns a file that reads them. Local files are read in place. */
  async #fileFor({ file }: OpenedArchive, slots: readonly { start: number; slot: Slot }[]): Promise<ArchiveFile> {
    const { source, filename } = file;
    const isStream = source.earliest !== undefined;
    if (!source.remote && !isStream) return file;
    const downloading = isStream ? this.#turn.then(() => this.#download(source, slots)) : this.#download(source, slots);
    if (isStream) this.#turn = downloading.catch(() => undefined);
    return new ArchiveFile(await downloading, filename, nodeRuntime, this.settings.signal);
  }

  /** Opens the archive that holds a group. If no candidate does, each capture is left to fail by itself. */
  async #find(
    group: Neighbours,
    load: (archive: OpenedArchive) => Promise<ArchiveFile>,
  ): Promise<OpenedArchive | undefined> {
    const placed = group.captures.filter(({ offset, filename }) => offset !== undefined && filename !== undefined);
    if (placed.length === 0) return undefined;
    const noMatch = new SurtkitError('changed', 'the index does not match the archive');
    try {
      return await super.withArchive(placed[0], async (archive) => {
        if (!(await holdsAny(await load(archive), placed.slice(0, CLAIMS_TRIED)))) throw noMatch;
        this.#open.add(archive);
        return archive;
      });
    } catch (error) {
      if (error === noMatch) return undefined;
      // A server may have the records as mementos.
      const isMissing = error instanceof SurtkitError && error.code === 'not-found';
      if (isMissing && this.settings.index!.servers.length > 0) return undefined;
      throw error;
    }
  }

  async #fetch(group: Neighbours): Promise<FetchedGroup> {
    const slots = this.#slotsFor(group);
    let file: ArchiveFile | undefined;
    const load = async (archive: OpenedArchive): Promise<ArchiveFile> => {
      file = await this.#fileFor(archive, slots);
      return file;
    };
    const earlier = this.#latest?.name === group.archive ? this.#latest.opening : Promise.resolve(undefined);
    const opening = earlier.then((archive) => archive ?? this.#find(group, load));
    this.#latest = { name: group.archive, opening };
    const archive = await opening;
    return archive ? { group, archive, file: file ?? (await load(archive)) } : { group };
  }

  /** Yields the captures of the groups in order. Each one's record has been fetched by the time it is yielded. */
  async *bring(groups: AsyncIterable<Neighbours>, screener?: Screener): AsyncGenerator<BroughtCapture> {
    const fetching = new Set<Promise<unknown>>();
    const start = async (group: Neighbours): Promise<ScreenedGroup> => {
      const fetched = await track(fetching, this.#fetch(group));
      return { ...fetched, members: fetched.file && (await screener?.screen(fetched.file, group.captures)) };
    };
    let previous: OpenedArchive | undefined;
    try {
      const fetched = mapInOrder<Neighbours, ScreenedGroup>(groups, IN_FLIGHT, start, screener?.wait);
      for await (const { group, archive, file, members } of fetched) {
        if (previous && previous !== archive && this.#open.delete(previous)) await previous.close();
        previous = archive;
        this.#present = file && { group, file };
        for (const capture of group.captures) yield { capture, member: members?.get(capture) };
      }
    } finally {
      // Downloads in flight are allowed to finish, so that the spool has them for the next run.
      await Promise.allSettled(fetching);
      for (const archive of this.#open) await archive.close();
      this.#open.clear();
      this.#present = undefined;
      this.#latest = undefined;
    }
  }
}

function track<Result>(pending: Set<Promise<unknown>>, work: Promise<Result>): Promise<Result> {
  const tracked = work.finally(() => pending.delete(tracked));
  pending.add(tracked);
  return tracked;
}

async function holdsAny(file: ArchiveFile, captures: readonly Capture[]): Promise<boolean> {
  for (const capture of captures) {
    const record = await file.peek(capture.offset!, capture.length);
    if (record && claimFaultOf(record, capture) === undefined) return true;
  }
  return false;
}
