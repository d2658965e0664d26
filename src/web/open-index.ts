import type { IndexLocation } from '../lookup/index-files.js';
import { Index, type OpenOptions } from '../lookup/index.js';
import { webRuntime } from './runtime.js';

/**
 * Opens a sorted CDXJ or CDX file, a ZipNum summary, a WACZ, or a list of those, from a URL or a `Blob`. Nothing is
 * loaded, so an index of any size opens at once. `surtkit/node` has the same function for files, folders and S3.
 */
export function openIndex(
  locations: IndexLocation | readonly IndexLocation[],
  options: OpenOptions = {},
): Promise<Index> {
  return Index.open([locations].flat(), options, webRuntime);
}
