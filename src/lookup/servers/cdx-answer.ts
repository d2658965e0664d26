// Reads what a CDX server answers to `output=json`. Its form shows which kind of server it is.
import { blankCapture, setField, type Capture } from '../../cdx/capture.js';
import { SurtkitError } from '../../core/errors.js';
import { isObject } from '../../core/options.js';
import { TransientFailure } from '../../http/retry.js';
import type { HttpReply } from '../../http/transport.js';
import { escapeBlanks } from '../../url/percent.js';
import { fieldName } from '../filters.js';
import { parseLinks } from './links.js';

/** Common Crawl's index server is a pywb, and ours answers as any of the three. */
export type CdxApi = 'pywb' | 'wayback' | 'outbackcdx';

export interface CdxAnswer {
  readonly captures: Capture[];
  /** It is `undefined` if the answer does not show it. */
  readonly api: CdxApi | undefined;
  readonly resumeKey?: string;
  /** The URL of the rest of the answer. */
  readonly next?: URL;
}

/** This is Common Crawl's answer, with the status 404, where pywb gives an empty list. */
const NO_CAPTURES = /^\s*\{\s*"(?:message|error)":\s*"No Captures found for/i;

const notCdx = (cause: string, status?: number): SurtkitError =>
  new SurtkitError('unreadable', `${cause}; is this the address of a CDX API?`, { status });

/** pywb adds to each row which of its own files it is from, and that it may be replayed. */
const isOfServer = (name: string, value: unknown): boolean =>
  name === 'source' || name === 'source-coll' || (name === 'access' && value === 'allow');

/** OutbackCDX writes timestamps as numbers, and 0 or -1 for a missing status, length or offset. */
const isMissing = (name: string, value: unknown): boolean =>
  value === null || value === '-' || value === -1 || (value === 0 && name !== 'offset');

function captureOfRow({ urlkey, timestamp, ...fields }: Record<string, unknown>): Capture {
  const digits = String(timestamp);
  if (typeof urlkey !== 'string' || urlkey === '' || !/^\d{4,17}$/.test(digits))
    throw notCdx('a row of the answer has no key or no timestamp');
  const capture = blankCapture(escapeBlanks(urlkey), digits);
  for (const [name, value] of Object.entries(fields)) {
    if (isOfServer(name, value) || isMissing(name, value)) continue;
    setField(capture, name === 'redirecturl' ? 'redirect' : fieldName(name), value);
  }
  return capture;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new TransientFailure('the answer breaks off, or is not valid JSON');
  }
}

function readLines(text: string): Capture[] {
  const rows = text.split('\n').filter((line) => line.trim() !== '');
  const captures = rows.map(parseJson).map((row) => captureOfRow(isObject(row) ? { ...row } : {}));
  // If a URL has no captures, pywb answers with those of similar URLs.
  return captures.filter(({ extra }) => extra?.is_fuzzy === undefined);
}

/** Reads an array of rows after a row of names. An empty row and a resume key may end it. */
function readTable(text: string): CdxAnswer {
  // A timestamp of 17 digits would not fit a number.
  const table = parseJson(text.replace(/(\["(?:[^"\\]|\\.)*",)(\d{15,17}),/g, '$1"$2",')) as unknown[];
  if (!table.every((row): row is unknown[] => Array.isArray(row))) throw notCdx('the answer is no table');
  if (table.length === 0) return { captures: [], api: undefined };
  const [names, ...rows] = table;
  if (!names.includes('timestamp')) throw notCdx('the answer has no column of timestamps');
  const resumeKey = rows.at(-2)?.length === 0 ? String(rows.splice(-2)[1][0]) : undefined;
  const captures = rows.map((row) => {
    if (row.length !== names.length) throw notCdx('a row of the answer lacks columns');
    return captureOfRow(Object.fromEntries(names.map((name, column) => [String(name), row[column]])));
  });
  return { captures, api: names.includes('original') ? 'wayback' : 'outbackcdx', resumeKey };
}

/** Returns the captures in a reply. It throws for anything that is not surely a whole list of captures. */
export function readCdxAnswer(reply: HttpReply, text: string): CdxAnswer {
  if (reply.status === 404 && NO_CAPTURES.test(text)) return { captures: [], api: 'pywb' };
  if (reply.status === 404) throw notCdx('the server answered 404', 404);
  const failure = reply.header('x-archive-wayback-runtime-error');
  if (failure !== undefined) throw new SurtkitError('unreadable', `the server reports an error: ${failure}`);
  const start = text.trimStart().charAt(0);
  const isPage = /html/i.test(reply.header('content-type') ?? '');
  if (start === '[') return readTable(text);
  if (start === '' ? isPage : start !== '{') throw notCdx('the answer is no list of captures');
  const link = parseLinks(reply.header('link') ?? '')?.find(({ relations }) => relations.includes('next'));
  return { captures: readLines(text), api: 'pywb', next: link && new URL(link.target, reply.url) };
}

/** Reads the answer to `showNumPages`. It is `undefined` if the server has no pages, and so answers with captures. */
export function readPageCount(reply: HttpReply, text: string): { pages: number; pageSize: number } | undefined {
  if (reply.status === 404 && NO_CAPTURES.test(text)) return { pages: 0, pageSize: 1 };
  if (reply.status === 200 && /^\s*\{[^\n]*"pages":/.test(text) && !text.includes('"urlkey"')) {
    const { pages, pageSize = 1 } = parseJson(text) as { pages: unknown; pageSize?: unknown };
    if (!Number.isInteger(pages)) throw notCdx('the number of pages is no number');
    return { pages: Number(pages), pageSize: Number(pageSize) };
  }
  readCdxAnswer(reply, text);
  return undefined;
}
