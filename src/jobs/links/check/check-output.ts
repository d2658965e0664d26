import { extname } from 'node:path';
import { SurtkitError } from '../../../core/errors.js';
import type { Cell } from '../../../formats/csv-writer.js';
import type { Destination } from '../../../node/output/destination.js';
import { writeTo } from '../../../node/output/publication.js';
import type { LinkCheck } from '../options.js';
import { writeRows } from '../row-output.js';

const COLUMNS = ['url', 'state', 'status', 'finalUrl', 'timestamp', 'content', 'similarity'] as const;
const FORMATS = new Map<string, 'csv' | 'json' | 'html'>([
  ['csv', 'csv'],
  ['txt', 'csv'],
  ...['json', 'jsonl', 'ndjson'].map((name) => [name, 'json'] as const),
  ...['html', 'htm'].map((name) => [name, 'html'] as const),
]);

/** Writes the results of a check as CSV, as JSON lines or as an HTML report. A file's name implies the format. */
export function writeChecks(checks: AsyncIterable<LinkCheck>, destination: Destination, asked?: string): Promise<void> {
  const extension = typeof destination === 'string' ? extname(destination.replace(/\.gz$/, '')).slice(1) : '';
  const name = asked ?? (extension.toLowerCase() || 'csv');
  const format = FORMATS.get(name);
  if (!format) {
    throw new SurtkitError('bad-option', `a check is written as csv, json or html, not ${name}`, { option: 'format' });
  }
  async function* report(): AsyncGenerator<Buffer> {
    const { toCheckReport } = await import('./check-report.js');
    yield Buffer.from(await toCheckReport(checks));
  }
  async function* rows(): AsyncGenerator<Cell[][]> {
    for await (const check of checks) yield [COLUMNS.map((column) => check[column])];
  }
  return format === 'html' ? writeTo(destination, report()) : writeRows(destination, format, COLUMNS, rows());
}
