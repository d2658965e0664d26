// Reads a capture's fields under OutbackCDX's names, and with its placeholders for missing values.
import { getField, type Capture } from '../../cdx/capture.js';

/** Gives text, a number, `null` for a missing number, or any JSON value of a field that only some indexes have. */
export type FieldReader = (capture: Capture) => unknown;

export const DEFAULT_FIELDS = [
  ...['urlkey', 'timestamp', 'url', 'mime', 'status', 'digest', 'redirecturl', 'robotflags'],
  ...['length', 'offset', 'filename'],
];

/** The names under which we store OutbackCDX's fields, where they differ. */
export const STORED_NAMES: ReadonlyMap<string, string> = new Map([
  ['original', 'url'],
  ['mimetype', 'mime'],
  ['statuscode', 'status'],
  ['redirecturl', 'redirect'],
  ['originalLength', 'orig.length'],
  ['originalOffset', 'orig.offset'],
  ['originalFilename', 'orig.filename'],
]);

/** Strips `sha1:`, since crawlers and replay tools expect a bare SHA-1. Other algorithms keep their prefix. */
export const bareDigest = (digest: string): string => (digest.startsWith('sha1:') ? digest.slice(5) : digest);

function readRange({ offset, length }: Capture): string | null {
  if (offset === undefined) return null;
  return `bytes=${offset}-${length === undefined ? '' : offset + length - 1}`;
}

function numberIn(name: string): FieldReader {
  return (capture) => {
    const value = Number(getField(capture, name));
    return Number.isSafeInteger(value) ? value : null;
  };
}

function textIn(name: string): FieldReader {
  return (capture) => getField(capture, name) || '-';
}

const READERS = new Map<string, FieldReader>([
  ['status', ({ status }) => status ?? 0],
  ['digest', ({ digest }) => bareDigest(digest || '-')],
  ['range', readRange],
  ...['length', 'offset', 'orig.length', 'orig.offset'].map((name) => [name, numberIn(name)] as const),
  ...['url', 'mime', 'redirect', 'robotflags', 'filename', 'orig.filename'].map(
    (name) => [name, textIn(name)] as const,
  ),
]);

export function readerOf(name: string): FieldReader {
  const stored = STORED_NAMES.get(name) ?? name;
  return READERS.get(stored) ?? ((capture) => getField(capture, stored) ?? null);
}

/** A field's value as text, which is empty if there is none. */
export function valueText(value: unknown): string {
  if (value === null) return '';
  return typeof value === 'string' ? value : JSON.stringify(value);
}
