import type { IndexLine } from '../../cdx/line.js';
import type { Index, WideQuery } from '../../lookup/index.js';
import type { Scan } from '../../lookup/scan.js';
import { Pass } from './pass.js';
import { parseChunks, selectBytes } from './select.js';

/**
 * Continues a selection with a pass, after its first `given` lines. Returns `undefined` if no pass is possible. It
 * starts no workers, since a caller may abandon the results without notice, and nothing would then stop them.
 */
export async function restOfScan(
  index: Index,
  selection: WideQuery,
  given: number,
  lookUp: () => Scan<IndexLine>,
): Promise<Scan<IndexLine> | undefined> {
  const { signal } = selection;
  // A pass listens for the abort event, which only a real AbortSignal has.
  if (signal && !(signal instanceof AbortSignal)) return undefined;
  const pass = await Pass.plan(index, { ...selection, signal }, { files: index.onlyFiles, threads: 1 });
  if (!pass) return undefined;
  const batches = parseChunks(selectBytes(pass, lookUp), pass.origin);
  let surplus = given;
  return async (): Promise<IndexLine[] | undefined> => {
    const next = await batches.next();
    if (next.done) return undefined;
    const lines = next.value.slice(surplus);
    surplus -= next.value.length - lines.length;
    return lines;
  };
}
