// A log is a header line followed by batches. A batch is a line `#batch LENGTH CRC` and that many bytes of changes, one
// to a line: `+LINE` adds, `-LINE` removes, `@FROM TO` makes an alias and `@FROM` drops one. An incomplete batch does
// not count.
import type { ByteString } from '../../core/byte-string.js';
import { SurtkitError } from '../../core/errors.js';
import type { Runtime } from '../../core/runtime.js';

export const LOG_START = '#surtkit log 1\n';
const BATCH_LINE = /#batch (\d+) ([0-9a-f]+)\n/y;

export const batchLineOf = (body: Uint8Array, runtime: Runtime): string =>
  `#batch ${body.length} ${runtime.crc32(body, 0).toString(16)}\n`;

/** Returns the start and end of the changes of the batch at `at`, or `undefined` unless it is complete and intact. */
function batchAt(bytes: Uint8Array, text: ByteString, at: number, runtime: Runtime): [number, number] | undefined {
  BATCH_LINE.lastIndex = at;
  const line = BATCH_LINE.exec(text);
  if (!line) return undefined;
  const start = at + line[0].length;
  const end = start + Number(line[1]);
  return end <= bytes.length && batchLineOf(bytes.subarray(start, end), runtime) === line[0] ? [start, end] : undefined;
}

/**
 * Parses part of a log, and returns its changes and how many bytes they take. An incomplete last batch is ignored,
 * since it was never acknowledged. A bad batch before an intact one is damage, and throws.
 */
export function readBatches(
  bytes: Uint8Array,
  place: { readonly file: string; readonly offset: number },
  runtime: Runtime,
): { changes: ByteString[]; length: number } {
  const text = runtime.toText(bytes);
  const changes: ByteString[] = [];
  let length = 0;
  for (let batch = batchAt(bytes, text, 0, runtime); batch; batch = batchAt(bytes, text, length, runtime)) {
    for (const change of text.slice(batch[0], batch[1] - 1).split('\n')) changes.push(change);
    length = batch[1];
  }
  for (let at = text.indexOf('#batch ', length + 1); at !== -1; at = text.indexOf('#batch ', at + 1)) {
    if (!batchAt(bytes, text, at, runtime)) continue;
    const reason = 'a batch of the log is damaged; restore the file, or cut that batch out to go on without it';
    throw new SurtkitError('damaged', reason, { file: place.file, offset: place.offset + length });
  }
  return { changes, length };
}

/** Reduces changes to sorted lists of added and removed lines. Of two changes to one line, the later wins. */
export function netChanges(changes: readonly ByteString[]): { added: ByteString[]; removed: ByteString[] } {
  if (changes.every((change) => change.startsWith('+'))) {
    const sorted = changes.map((change) => change.slice(1)).sort();
    return { added: sorted.filter((line, i) => line !== sorted[i - 1]), removed: [] };
  }
  const isAdded = new Map<ByteString, boolean>();
  for (const change of changes) if (!change.startsWith('@')) isAdded.set(change.slice(1), change.startsWith('+'));
  const lines = [...isAdded.keys()].sort();
  return { added: lines.filter((line) => isAdded.get(line)), removed: lines.filter((line) => !isAdded.get(line)) };
}

export function aliasesAfter(
  aliases: Iterable<readonly [string, string]>,
  changes: readonly ByteString[],
): Map<string, string> {
  const targets = new Map(aliases);
  for (const change of changes) {
    if (!change.startsWith('@')) continue;
    const [from, to] = change.slice(1).split(' ') as [string, string?];
    if (to === undefined) targets.delete(from);
    else targets.set(from, to);
  }
  return targets;
}
