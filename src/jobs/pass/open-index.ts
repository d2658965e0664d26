import type { IndexLine } from '../../cdx/line.js';
import { whenReady } from '../../core/byte-source.js';
import type { Index, IndexContent, OpenOptions, WideQuery } from '../../lookup/index.js';
import type { Scan } from '../../lookup/scan.js';
import { openIndex as openPlainIndex } from '../../node/open-index.js';

/** A scan that has read so many batches, of about a thousand lines each, is long enough to repay planning a pass. */
const LONG_SCAN = 64;

/** Switches to a pass once a scan proves to be long, so that a short scan pays nothing for planning one. */
function passIfLong(
  index: Index,
  selection: WideQuery,
  first: Scan<IndexLine>,
  lookUp: () => Scan<IndexLine>,
): Scan<IndexLine> {
  let scan = first;
  let batches = 0;
  let given = 0;
  function count(lines: IndexLine[] | undefined): IndexLine[] | undefined {
    given += lines?.length ?? 0;
    return lines;
  }
  async function changeOver(): Promise<IndexLine[]> {
    const { restOfScan } = await import('./long-scan.js');
    scan = (await restOfScan(index, selection, given, lookUp)) ?? scan;
    return [];
  }
  return () => {
    batches++;
    return batches === LONG_SCAN ? changeOver() : whenReady(scan(), count);
  };
}

/**
 * Opens a sorted CDXJ or CDX file, a ZipNum summary, a WACZ, a folder of those, or a list, as one index. Locations are
 * paths and `http(s)://` or `s3://` URLs. Nothing is loaded, so an index of any size opens at once.
 * Captures are sorted into an index in memory.
 *
 * @example
 * ```ts
 * const index = await openIndex('index.cdxj');
 * for await (const capture of index.lookup('example.com', { match: 'domain', limit: 10 })) console.log(capture.url);
 * await index.close();
 * ```
 */
export async function openIndex(content: IndexContent, options: OpenOptions = {}): Promise<Index> {
  const index = await openPlainIndex(content, options);
  index.hastenScan = (...scanning) => passIfLong(index, ...scanning);
  return index;
}
