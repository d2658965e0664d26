import { getField, NUMBER_FIELDS, type Capture } from '../cdx/capture.js';
import type { Legend } from '../cdx/legend.js';
import { withoutAlgorithm } from '../core/digest.js';
import { escapeBlanks } from '../url/percent.js';
import { FIELD_OF_COLUMN, parquetTime, parquetTimestamp } from './parquet/fields.js';

/** A format that is encoded from CDXJ lines. `csv-fields` is CSV of chosen fields, which has no column `extra`. */
export type TableFormat = 'json' | 'csv' | 'csv-fields' | 'parquet';

/** Says which value of a capture a format would change. A field that it has no column for does not count. */
type LossTest = (capture: Capture) => string | undefined;

const changed = (name: string, format: string): string => `${format} cannot hold this ${name} as it is`;

/** Whether a key reads back unchanged: it is well-formed Unicode and has no blanks, which readers would escape. */
export const isWholeKey = (key: string): boolean => key.isWellFormed() && escapeBlanks(key) === key;

function lossOfPosition({ urlkey, extra }: Capture, format: string): string | undefined {
  if (!isWholeKey(urlkey)) return changed('key', format);
  const name = extra && ['urlkey', 'timestamp'].find((name) => Object.hasOwn(extra, name));
  return name && `${format} cannot hold a second field named ${name}, so it was left out`;
}

/** Whether a classic CDX column can hold a value. A dash reads back as no value, but it means that in every format. */
function fitsClassic(name: string, value: unknown): boolean {
  if (typeof value !== 'string') return value === undefined || (NUMBER_FIELDS.has(name) && Number.isSafeInteger(value));
  return isWholeKey(value) && (name === 'digest' ? withoutAlgorithm(value) : value) !== '';
}

export function lossInClassic(capture: Capture, legend: Legend): string | undefined {
  const name = legend.find((name) => !fitsClassic(name, getField(capture, name)));
  if (name !== undefined) return changed(name, 'classic CDX');
  // A brace after the timestamp makes a line CDXJ.
  const third = getField(capture, legend[2]);
  if (typeof third === 'string' && third.startsWith('{')) return changed(legend[2], 'classic CDX');
  return lossOfPosition(capture, 'classic CDX');
}

function fitsParquet(name: string, value: unknown): boolean {
  if (value === undefined) return true;
  if (!NUMBER_FIELDS.has(name)) return typeof value === 'string' && value.isWellFormed();
  if (typeof value !== 'number') return value === '-';
  return Number.isSafeInteger(value) && value >= 0 && (name !== 'status' || value < 0x8000);
}

const PARQUET_FIELDS = Object.values(FIELD_OF_COLUMN);

function lossInParquet(capture: Capture): string | undefined {
  if (parquetTimestamp(parquetTime(capture.timestamp)) !== capture.timestamp) return changed('timestamp', 'Parquet');
  const name = PARQUET_FIELDS.find((name) => !fitsParquet(name, getField(capture, name)));
  return name === undefined ? lossOfPosition(capture, 'Parquet') : changed(name, 'Parquet');
}

const lossInCsv: LossTest = ({ urlkey }) =>
  isWholeKey(urlkey) && urlkey.trim() === urlkey ? undefined : changed('key', 'CSV');

function lossInCsvFields(capture: Capture): string | undefined {
  const isLost = (value: unknown): boolean =>
    typeof value === 'string' && (value.includes('\0') || !value.isWellFormed());
  const field = Object.entries({ ...capture, ...capture.extra }).find(([, value]) => isLost(value));
  return field && changed(field[0], 'CSV');
}

export const LOSS_IN_TABLE: Readonly<Record<TableFormat, LossTest>> = {
  json: (capture) => lossOfPosition(capture, 'JSON'),
  csv: lossInCsv,
  'csv-fields': lossInCsvFields,
  parquet: lossInParquet,
};
