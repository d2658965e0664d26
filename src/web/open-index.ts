import { Index, type IndexContent, type OpenOptions } from '../lookup/index.js';
import { webRuntime } from './runtime.js';

/**
 * Opens a sorted CDXJ or CDX file, a ZipNum summary, a WACZ, or a list of those, from a URL or a `Blob`. Files are read
 * on demand, so an index of any size opens at once. Given captures instead, it sorts them into an index in memory.
 * `surtkit/node` has the same function for files, folders and S3.
 */
export async function openIndex(content: IndexContent, options: OpenOptions = {}): Promise<Index> {
  return Index.openGiven(content, options, webRuntime);
}
