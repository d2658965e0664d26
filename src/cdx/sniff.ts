import { signatureOf } from '../archive/signatures.js';
import type { ByteString } from '../core/byte-string.js';
import { SurtkitError } from '../core/errors.js';
import { isKeyed, parseLegend, type Legend } from './legend.js';
import { IndexLine, isHeaderOrBlank, lineBetween } from './line.js';
import { parseMeta, parseTabBlock } from './zipnum-summary.js';

export const SNIFF_SIZE = 8 << 10;

/** What the first lines of a file say about it. */
export type SniffedFormat =
  | {
      readonly kind: 'lines' | 'unkeyed' | 'json';
      readonly legend?: Legend;
      readonly letters?: string;
      readonly isCdxj?: boolean;
    }
  | { readonly kind: 'summary'; readonly metaShard?: string }
  | { readonly kind: 'csv'; readonly delimiter: string; readonly linesAbove: number }
  | { readonly kind: 'gzip' | 'parquet' | 'empty' };

const isColumnIn = (name: string, line: string): boolean =>
  /^[\w\s",;|.:-]+$/.test(line) &&
  line
    .toLowerCase()
    .split(/[,;\t|]/)
    .some((cell) => cell.replaceAll('"', '').trim() === name);

const refusal = (reason: string, file: string): SurtkitError => new SurtkitError('unsupported', reason, { file });

/** Tells an index's format from its first bytes, or says what else the file is. */
export function sniffFormat(text: ByteString, file: string): SniffedFormat {
  const signature = signatureOf(text);
  const isArchive = /\.w?arc\.(?:gz|zst)$/i.test(file) || signature === 'warc' || signature === 'arc';
  if (isArchive) throw refusal('this is an archive, not an index; make one with `surtkit index`', file);
  if (signature === 'gzip') return { kind: 'gzip' };
  if (text.startsWith('PAR1')) return { kind: 'parquet' };
  return sniffText(text, file);
}

function sniffText(text: ByteString, file: string): SniffedFormat {
  const refuse = (reason: string): SurtkitError => refusal(reason, file);
  if (/^(?:\xff\xfe|\xfe\xff|[^\0]\0[^\0]\0|\0[^\0]\0[^\0])/.test(text))
    throw refuse('the index is saved as UTF-16; convert it to UTF-8');

  const lines = text.split('\n').map((line) => lineBetween(line, 0, line.length));
  if (lines.some((line) => /\r[^\r]*\r/.test(line)))
    throw refuse('lines end in a bare carriage return; convert them to line feeds');
  const metaShard = parseMeta(lines[0]);
  const content = lines.filter((line) => !isHeaderOrBlank(line));
  const first = content.at(0) ?? '';
  if (metaShard !== undefined || parseTabBlock(first)) return { kind: 'summary', metaShard };
  // cdxj-indexer writes this as the summary of an index without lines.
  if (first === '{"offset": 0, "length": 20}') return { kind: 'empty' };
  if (/^\{ ?"/.test(first)) return { kind: 'json' };
  if (/^\[\s*\{/.test(content.join('')))
    throw refuse('this is a JSON array; write one object to a line, as `jq -c ".[]"` does');
  const linesAbove = lines.findIndex((line) => isColumnIn('urlkey', line) && isColumnIn('timestamp', line));
  if (linesAbove !== -1) return { kind: 'csv', delimiter: /[,;\t|]/.exec(lines[linesAbove])![0], linesAbove };

  return sniffCdx(lines, text.length < SNIFF_SIZE, file);
}

/**
 * Matches a line that is malformed by spaces in its key. `rekey` repairs those, so the file still counts as an index.
 */
const BLANK_IN_KEY = /^[^\s:)]+[:)]\S* (?:.* )?\S+ \d{14,17} (?:\{"|[a-z]+:)/;

/** Tells CDXJ from classic CDX. Unless `isWholeFile`, the last line may be incomplete. */
function sniffCdx(lines: readonly ByteString[], isWholeFile: boolean, file: string): SniffedFormat {
  const content = lines.filter((line) => !isHeaderOrBlank(line));
  const letters = lines.find((line) => /^CDX\s/.test(line));
  const legend = letters === undefined ? undefined : parseLegend(letters);
  if (legend && !isKeyed(legend)) return { kind: 'unkeyed', legend, letters };
  const whole = isWholeFile ? content : content.slice(0, -1);
  const isIndexLine = (line: ByteString): boolean =>
    IndexLine.parse(line, { name: file, legend }) !== undefined || BLANK_IN_KEY.test(line);
  if (whole.length > 0 && !whole.some(isIndexLine)) {
    throw refusal('not an index: its first lines are neither CDXJ nor CDX', file);
  }
  return { kind: 'lines', legend, letters, isCdxj: / \d+ \{/.test(content[0] ?? '') };
}
