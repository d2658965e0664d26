import { SurtkitError } from '../../core/errors.js';

/** How a folder of collections is served. */
export interface CollectionsOptions {
  /** A folder of collections, each of which is served under `/NAME`. The list of indexes must then be empty. */
  readonly collections?: string | URL;
  /** Take additions and deletions for `collections`, and make a collection at its first POST. Default: false. */
  readonly writable?: boolean;
  /** What writers must send as `Authorization: Bearer …`. It is required unless only this machine can connect. */
  readonly token?: string;
}

/** Refuses those of the options that would have no effect. */
export function checkCollectionsOptions(
  indexCount: number,
  { collections, writable, token }: CollectionsOptions,
): void {
  if (collections !== undefined && indexCount > 0)
    throw new SurtkitError('bad-option', 'serve either indexes or a folder of collections', { option: 'collections' });
  if (writable && collections === undefined)
    throw new SurtkitError('bad-option', 'only a folder of collections can be written to', { option: 'collections' });
  if (token !== undefined && !writable)
    throw new SurtkitError('bad-option', 'a token guards only writing, which is off', { option: 'writable' });
}
