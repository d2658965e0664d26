import type { IndexLocation } from '../lookup/index-files.js';
import { Index, type IndexContent, type OpenOptions } from '../lookup/index.js';
import { toLocation } from './locations.js';
import { nodeRuntime } from './runtime.js';

export function toIndexLocations(locations: IndexLocation | readonly IndexLocation[]): IndexLocation[] {
  return [locations]
    .flat()
    .map((location) => (typeof location === 'string' || location instanceof URL ? toLocation(location) : location));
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
  return Index.openGiven(content, options, nodeRuntime);
}
