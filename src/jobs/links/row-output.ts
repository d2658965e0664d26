import { toCsv, type Cell } from '../../formats/csv-writer.js';
import type { Destination } from '../../node/output/destination.js';
import { writeTo } from '../../node/output/publication.js';
import { printableOn } from '../../node/output/terminal.js';

async function* toJsonLines(columns: readonly string[], batches: AsyncIterable<Cell[][]>): AsyncGenerator<Buffer> {
  const toLine = (row: Cell[]): string =>
    `${JSON.stringify(Object.fromEntries(columns.map((name, i) => [name, row[i] ?? null])))}\n`;
  for await (const batch of batches) yield Buffer.from(batch.map(toLine).join(''));
}

/** Writes rows as CSV, or as JSON lines in which a missing value is `null`. */
export function writeRows(
  destination: Destination,
  format: 'csv' | 'json',
  columns: readonly string[],
  batches: AsyncIterable<Cell[][]>,
): Promise<void> {
  const chunks = format === 'csv' ? toCsv(columns, batches) : toJsonLines(columns, batches);
  return writeTo(destination, printableOn(destination, chunks));
}
