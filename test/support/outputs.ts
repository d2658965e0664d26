import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { readLines } from './files.js';

/** The text of a ZipNum in either layout, read as another tool would. It throws if a block is missing or unsound. */
export function zipNumText(summary) {
  const beside = (name) => readFileSync(join(dirname(summary), name));
  const rows = readLines(summary);
  const inflate = (bytes, offset, length) => gunzipSync(bytes.subarray(+offset, +offset + +length)).toString();
  const fieldsOf = (row) => JSON.parse(row.slice(row.indexOf(' {')));
  if (rows[0]?.startsWith('!meta')) {
    const data = beside(basename(fieldsOf(rows[0]).filename));
    const blocks = rows.slice(1).map(fieldsOf);
    return blocks.map(({ offset, length }) => inflate(data, offset, length)).join('');
  }
  const locations = new Map(readLines(summary.replace(/\.\w+$/, '.loc')).map((row) => row.split('\t')));
  const shards = new Map();
  const blocks = rows.map((row) => {
    const [, part, offset, length] = row.split('\t');
    if (!shards.has(part)) shards.set(part, beside(locations.get(part)));
    return inflate(shards.get(part), offset, length);
  });
  return blocks.join('');
}

/** What an output holds, with ZipNum and gzip undone, or `undefined` if it is not there. */
export function contentOf(path) {
  if (!existsSync(path)) return undefined;
  if (path.endsWith('.idx')) return zipNumText(path);
  const bytes = readFileSync(path);
  return (path.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString('latin1');
}
