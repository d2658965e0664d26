import { IndexLine, type LineOrigin } from '../../cdx/line.js';
import { SurtkitError } from '../../core/errors.js';
import { textPieces, toChunk } from '../../formats/lines.js';
import { batchesOf, type Scan } from '../../lookup/scan.js';
import type { Pass } from './pass.js';
import { selectTask } from './select-task.js';

/**
 * The stored lines that a pass selects, in chunks that are valid until the next is asked for. If the pass gives up, the
 * rest comes from `lookUp`, which must return the same lines from the start.
 */
export async function* selectBytes(pass: Pass, lookUp: () => Scan<IndexLine>): AsyncGenerator<Buffer> {
  const spares: ArrayBuffer[] = [];
  let given = 0;
  try {
    for await (const { buffer, length, count } of pass.run(selectTask, () => ({ spare: spares.pop() }))) {
      if (count > 0) yield Buffer.from(buffer, 0, length);
      given += count;
      spares.push(buffer);
    }
    return;
  } catch (error) {
    if (!(error instanceof SurtkitError)) throw error;
  }
  for await (const lines of batchesOf(lookUp())) {
    if (lines.length > given) yield toChunk(lines.slice(given).map(({ text }) => text));
    given = Math.max(0, given - lines.length);
  }
}

/** Parses well-formed lines, in small batches. */
export async function* parseChunks(chunks: AsyncIterable<Buffer>, origin: LineOrigin): AsyncGenerator<IndexLine[]> {
  for await (const chunk of chunks) {
    for (const { text } of textPieces(chunk)) {
      const texts = text.split('\n').slice(0, -1);
      yield texts.map((line) => IndexLine.parse(line, origin)!);
    }
  }
}
