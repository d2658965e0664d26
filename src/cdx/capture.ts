import { isObject, type Kind } from '../core/options.js';
import { entryName } from '../source/entry-name.js';

/** One archived copy of one URL: a line of an index. A field that the index lacks is `undefined`. */
export interface Capture {
  /** The key under which the capture is filed. */
  urlkey: string;
  /** UTC, as `YYYYMMDDhhmmss`. Some indexes add three digits for milliseconds. */
  timestamp: string;
  url: string;
  mime?: string;
  status?: number;
  /** The payload digest as the archive gives it, such as `sha1:` and Base32. */
  digest?: string;
  /** The size of the record as stored, in bytes. */
  length?: number;
  /** Where the record starts in its archive. */
  offset?: number;
  filename?: string;
  /** For a capture from the index of a WACZ: that package's file name. `filename` is then a name within it. */
  package?: string;
  /** All other fields of the line, in their order. */
  extra?: Record<string, unknown>;
}

export const isCapture = (value: unknown): value is Capture =>
  isObject(value) && 'urlkey' in value && 'timestamp' in value;

export const CAPTURE: Kind = { description: 'an object with a urlkey and a timestamp', accepts: isCapture };

export const TEXT_FIELDS = new Set(['url', 'mime', 'digest', 'filename']);
export const NUMBER_FIELDS = new Set(['status', 'length', 'offset']);
export const STANDARD_FIELDS = ['url', 'mime', 'status', 'digest', 'length', 'offset', 'filename'] as const;

const WHOLE_NUMBER = /^(?:0|[1-9]\d{0,15})$/;

/** Returns the name of a capture's archive, with its WACZ if it has one: `site.wacz#archive/data.warc.gz`. */
export function archiveNameOf({ filename, package: packageName }: Capture): string | undefined {
  return packageName === undefined || filename === undefined ? filename : entryName(packageName, `archive/${filename}`);
}

/** Folds a capture's `package` into its `filename`, as any index outside that WACZ needs. */
export function outsidePackage(capture: Capture): Capture {
  if (capture.package === undefined) return capture;
  const copy = { ...capture, filename: archiveNameOf(capture) };
  delete copy.package;
  return copy;
}

export function blankCapture(urlkey: string, timestamp: string): Capture {
  return { urlkey, timestamp, url: '' };
}

/** Sets a field as read from an index. A value that its type cannot hold, such as a status of `-`, goes to `extra`. */
export function setField(capture: Capture, name: string, value: unknown): void {
  if (typeof value === 'string' && TEXT_FIELDS.has(name)) {
    capture[name as 'url'] = value;
  } else if (
    NUMBER_FIELDS.has(name) &&
    Number.isSafeInteger(typeof value === 'string' && WHOLE_NUMBER.test(value) ? +value : value)
  ) {
    capture[name as 'status'] = Number(value);
  } else if (name !== '__proto__') {
    capture.extra ??= {};
    capture.extra[name] = value;
  } else {
    // Assigning to __proto__ would set the prototype, so the field is defined instead.
    capture.extra ??= {};
    Object.defineProperty(capture.extra, name, {
      value,
      enumerable: true,
      writable: true,
      configurable: true,
    });
  }
}

export function getField(capture: Capture, name: string): unknown {
  const isStandard = name === 'urlkey' || name === 'timestamp' || TEXT_FIELDS.has(name) || NUMBER_FIELDS.has(name);
  const value = isStandard ? capture[name as 'url'] : undefined;
  if (value !== undefined && (value !== '' || name !== 'url')) return value;
  return capture.extra && Object.hasOwn(capture.extra, name) ? capture.extra[name] : undefined;
}

/** A field as text, or `undefined` if the capture lacks it. */
export function fieldText(capture: Capture, name: string): string | undefined {
  const value = getField(capture, name);
  return value === undefined || typeof value === 'string' ? value : JSON.stringify(value);
}

/** The names of the fields that a capture has, after its key and timestamp. */
export function fieldNames(capture: Capture): string[] {
  const standard = STANDARD_FIELDS.filter((name) => getField(capture, name) !== undefined);
  return capture.extra ? [...new Set([...standard, ...Object.keys(capture.extra)])] : standard;
}

/** The `mime` of a revisit. */
export const REVISIT_TYPE = 'warc/revisit';
