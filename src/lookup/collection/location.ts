import { SurtkitError } from '../../core/errors.js';
import { loadLate } from '../../core/late-import.js';
import type { RemoteOptions } from '../../core/remote-options.js';
import type { Runtime } from '../../core/runtime.js';
import { asFolder, isUrl, lastSegment, pathOfUrl } from '../../source/location.js';
import type { IndexLocation } from '../index-files.js';
import type { OpenOptions } from '../../lookup/index.js';
import type { LiveTable } from './live-table.js';

export const MANIFEST = 'collection.json';

async function exists(location: string, runtime: Runtime, options: RemoteOptions): Promise<boolean> {
  try {
    if (!isUrl(location)) return runtime.inspect?.(location) !== undefined;
    const start = await (await runtime.open(location, options)).read(0, 256);
    return runtime.toText(start).includes('surtkit collection');
  } catch (error) {
    // Any real problem is reported later, when the location is opened as an ordinary index.
    if (error instanceof SurtkitError) return false;
    throw error;
  }
}

/** The location of a collection's manifest, if a location is that file or its folder. */
export async function manifestAt(
  location: IndexLocation,
  runtime: Runtime,
  options: RemoteOptions,
): Promise<string | undefined> {
  if (typeof location !== 'string') return undefined;
  const name = lastSegment(isUrl(location) ? pathOfUrl(location) : location);
  if (name === MANIFEST) return location;
  // A URL whose last part has a dot is taken for a file, which saves a request.
  if (isUrl(location) && name.includes('.')) return undefined;
  const manifest = runtime.resolve(asFolder(location), MANIFEST);
  return (await exists(manifest, runtime, options)) ? manifest : undefined;
}

/** Opens the locations that are collections, and returns the remaining locations as `others`. */
export async function openCollections(
  locations: readonly IndexLocation[],
  runtime: Runtime,
  options: OpenOptions,
): Promise<{ collections: LiveTable[]; others: IndexLocation[] }> {
  const collections: LiveTable[] = [];
  const others: IndexLocation[] = [];
  try {
    for (const location of locations) {
      const manifest = await manifestAt(location, runtime, options);
      if (manifest === undefined) {
        others.push(location);
        continue;
      }
      const { LiveTable } = await loadLate(import('./live-table.js'));
      collections.push(await LiveTable.open(manifest, runtime, options));
    }
    return { collections, others };
  } catch (error) {
    for (const collection of collections) await collection.close();
    throw error;
  }
}
