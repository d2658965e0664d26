// Counts what one visitor may see of the served index, gently and in the background.
import { setTimeout as sleep } from 'node:timers/promises';
import type { IndexLine } from '../../../cdx/line.js';
import { whenReady } from '../../../core/byte-source.js';
import { Index } from '../../../lookup/index.js';
import { mapBatches, type Eager } from '../../../lookup/scan.js';
import { wrapTable, type Table } from '../../../lookup/table.js';
import { nodeRuntime } from '../../../node/runtime.js';
import { isUrl } from '../../../source/location.js';
import type { Visit } from '../../request-context.js';
import { DownloadRefused, type Counted } from './background-counts.js';
import { hasRemoteFile, rulesInForce, versionOf } from './versions.js';

const SLICE_MILLISECONDS = 4;

/** One thing to count. */
export interface CountRequest<Value> {
  readonly name: string;
  readonly isLasting?: boolean;
  /** About how many lines it may read of a remote index. With `Infinity`, a visitor has asked for all. */
  readonly remoteLines: number;
  readonly count: (index: Index) => Promise<Value>;
}

let lastTurn: Promise<void> = Promise.resolve();

/** All counts of the process wait in one queue, so that many hold queries up no more than one does. */
function nextTurn(): Promise<void> {
  lastTurn = lastTurn.then(() => sleep(1));
  return lastTurn;
}

/** An index that shows `watch` each batch of lines that is read from a table. */
export function watchedIndex(table: Table, watch: (lines: readonly IndexLine[]) => Eager<void>): Index {
  const pass = (lines: IndexLine[]): Eager<IndexLine[]> => whenReady(watch(lines), () => lines);
  const watched = wrapTable(table, (inner) => ({ scan: (...range) => mapBatches(inner.scan(...range), pass) }));
  return Index.ofTable(watched, [], nodeRuntime);
}

/** The visitor's index, read in turns. The watch lies below the rules, since lines that they hide cost as much. */
function gentleIndex({ lease, live }: Visit, signal: AbortSignal, remoteLines: number): Index {
  const { table, guard } = lease.index;
  let linesToCheck = remoteLines;
  let sliceEnd = Date.now() + SLICE_MILLISECONDS;
  const index = watchedIndex(table.unguarded ?? table, (lines) => {
    signal.throwIfAborted();
    live.closing.throwIfAborted();
    linesToCheck -= lines.length;
    if (linesToCheck < 0) {
      if (hasRemoteFile(lease) || lines.some(({ origin }) => isUrl(origin.name))) throw new DownloadRefused();
      linesToCheck = remoteLines;
    }
    if (Date.now() < sliceEnd) return undefined;
    return nextTurn().then(() => {
      sliceEnd = Date.now() + SLICE_MILLISECONDS;
    });
  });
  return guard ? index.guardedBy(guard) : index;
}

/** What is known of a count, which is begun if need be. Nothing that was counted under other rules is ever given. */
export async function countIndex<Value>(visit: Visit, request: CountRequest<Value>): Promise<Counted<Value>> {
  const { lease, live, user, counts, collection } = visit;
  const { name, isLasting = false, remoteLines } = request;
  const mayDownload = remoteLines === Infinity;
  const rules = await rulesInForce(lease, user);

  async function count(signal: AbortSignal): Promise<Value | undefined> {
    lease.retain();
    try {
      const value = await request.count(gentleIndex(visit, signal, remoteLines));
      const rulesAtEnd = await rulesInForce(lease, user);
      return rulesAtEnd.name === rules.name ? value : undefined;
    } catch (error) {
      if (live.closing.aborted) return undefined;
      throw error;
    } finally {
      lease.release();
    }
  }

  const key = JSON.stringify([collection, rules.name, name]);
  return counts.ask({ key, version: versionOf(lease, rules), isLasting, mayDownload, count });
}
