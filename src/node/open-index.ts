import type { IndexLocation } from '../lookup/index-files.js';
import { Index, type IndexContent, type OpenOptions } from '../lookup/index.js';
import { toLocation } from './locations.js';
import { nodeRuntime } from './runtime.js';

export function toIndexLocations(locations: IndexLocation | readonly IndexLocation[]): IndexLocation[] {
  return [locations]
    .flat()
    .map((location) => (typeof location === 'string' || location instanceof URL ? toLocation(location) : location));
}

/** Opens an index whose queries never start a pass. The public `openIndex`, in jobs/pass, adds that. */
export async function openIndex(content: IndexContent, options: OpenOptions = {}): Promise<Index> {
  return Index.openGiven(content, options, nodeRuntime);
}
