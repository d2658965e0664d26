// Parses the body of a POST into one batch of changes.
import { parseLegend } from '../../cdx/legend.js';
import { IndexLine, isHeaderOrBlank, lineBetween, lineEnd, type LineOrigin } from '../../cdx/line.js';
import type { Deletion } from '../../collection/batch-writer.js';
import { decodeUtf8, type ByteString } from '../../core/byte-string.js';
import { SurtkitError } from '../../core/errors.js';
import { completeUrl } from '../../lookup/ranges.js';
import { surt } from '../../url/keys.js';
import { badRequest } from '../request-context.js';
import { refuseOthers } from './parameters.js';
import { postedCapture, storedLine } from './posted-line.js';

/** What a request changes. */
export interface PostedBatch {
  readonly add: ByteString[];
  readonly delete: Deletion[];
  readonly alias: [string, string][];
  readonly unalias: string[];
}

/** A batch, and the bad lines that were left out of it. */
export interface ReadBatch {
  readonly batch: PostedBatch;
  readonly skipped: SkippedLines;
}

export interface SkippedLines {
  count: number;
  first?: string;
}

const ALIAS = /^@alias(?:\s|$)/;
const SHOWN_LENGTH = 200;

function aliasKeys(text: ByteString): string[] {
  const urls = decodeUtf8(text).split(/\s+/).slice(1);
  return urls.map((url) => surt(completeUrl(url)));
}

function addLine(batch: PostedBatch, text: ByteString, origin: LineOrigin): void {
  if (!ALIAS.test(text)) {
    batch.add.push(storedLine(text, origin));
    return;
  }
  const keys = aliasKeys(text);
  if (keys.length !== 2) throw badRequest('@alias needs two URLs');
  if (keys[0] !== keys[1]) batch.alias.push([keys[0], keys[1]]);
}

function literalDeletion(text: ByteString, origin: LineOrigin): Deletion {
  const position = IndexLine.positionOf(`${text} `);
  if (position === undefined) throw badRequest('it does not start with a key and a timestamp');
  const [urlkey, timestamp] = decodeUtf8(position).split(' ');
  if (position === text) return { urlkey, timestamp };
  const { filename, offset } = postedCapture(text, origin);
  return { urlkey, timestamp, filename, offset };
}

function deleteLine(batch: PostedBatch, text: ByteString, origin: LineOrigin, isLiteral: boolean): void {
  if (ALIAS.test(text)) {
    const keys = aliasKeys(text);
    if (keys.length < 1 || keys.length > 2) throw badRequest('@alias needs the URL that is no longer to be an alias');
    batch.unalias.push(keys[0]);
    return;
  }
  const { urlkey, timestamp, filename, offset } = (isLiteral ? literalDeletion : postedCapture)(text, origin);
  batch.delete.push({ urlkey, timestamp, filename, offset });
}

function choiceOf(parameters: URLSearchParams, name: string, values: readonly string[]): string {
  const value = parameters.get(name) || values[0];
  if (!values.includes(value)) throw badRequest(`${name} must be ${values.join(' or ')}`);
  return value;
}

/** Throws at the first bad line, unless the parameters say to skip those. */
export function readBatch(body: ByteString, parameters: URLSearchParams, isDeletion: boolean): ReadBatch {
  refuseOthers(parameters, isDeletion ? ['badLines', 'recanonicalize'] : ['badLines']);
  const skipsBadLines = choiceOf(parameters, 'badLines', ['error', 'skip']) === 'skip';
  const isLiteral = choiceOf(parameters, 'recanonicalize', ['1', '0']) === '0';
  const take = isDeletion ? deleteLine : addLine;
  const batch: PostedBatch = { add: [], delete: [], alias: [], unalias: [] };
  const skipped: SkippedLines = { count: 0 };
  let origin: LineOrigin = { name: '' };
  for (let start = 0, number = 1; start < body.length; number++) {
    const end = lineEnd(body, start);
    const text = lineBetween(body, start, end);
    start = end + 1;
    if (text.startsWith('CDX ')) origin = { name: '', legend: parseLegend(text) };
    if (isHeaderOrBlank(text) && !ALIAS.test(text)) continue;
    try {
      take(batch, text, origin, isLiteral);
    } catch (error) {
      if (!(error instanceof SurtkitError)) throw error;
      const fault = `line ${number}: ${error.reason}: ${JSON.stringify(decodeUtf8(text.slice(0, SHOWN_LENGTH)))}`;
      if (!skipsBadLines) throw badRequest(`nothing was changed; ${fault}`);
      skipped.count++;
      skipped.first ??= fault;
    }
  }
  return { batch, skipped };
}
