import { decodeUtf8, type ByteString } from '../core/byte-string.js';

/** A line of a ZipNum summary: where one compressed block of index lines is. */
export interface Block {
  /** The key and timestamp of the block's first line, or as much of them as the summary gives. */
  readonly position: ByteString;
  /** The shard's name, or `''` for the one that `!meta` names. */
  readonly part: string;
  readonly offset: number;
  readonly length: number;
  /** The line as stored. */
  readonly text: ByteString;
}

const TAB_LINE = /^([^\t ]+(?: \d+)?)[^\t]*\t([^\t]+)\t(\d+)\t(\d+)(?:\t|$)/;
const JSON_LINE = /^([^ ]+)( \d+)? (\{.*\})$/;

function parseObject(json: ByteString): Record<string, unknown> {
  try {
    return JSON.parse(decodeUtf8(json)) as Record<string, unknown>;
  } catch {
    return {};
  }
}

export function parseTabBlock(text: ByteString): Block | undefined {
  const match = TAB_LINE.exec(text);
  return match
    ? { position: match[1], part: decodeUtf8(match[2]), offset: +match[3], length: +match[4], text }
    : undefined;
}

export function parseJsonBlock(text: ByteString): Block | undefined {
  const [, key, time, json = ''] = JSON_LINE.exec(text) ?? [];
  const { offset, length, filename } = parseObject(json);
  if (typeof offset !== 'number' || typeof length !== 'number') return undefined;
  // Lines may lack a timestamp. js-wacz's, which have a `filename`, give the whole key; cdxj-indexer cuts it at a `{`.
  const position = key + (time ?? (filename ? ' ' : '{'));
  return { position, part: typeof filename === 'string' ? filename : '', offset, length, text };
}

/** Returns the shard's file name if `line` is the `!meta` line that starts a ZipNum summary. */
export function parseMeta(line: ByteString): string | undefined {
  const { format, filename } = parseObject(/^!meta \d+ (\{.*\})$/.exec(line)?.[1] ?? '');
  return typeof format === 'string' && format.includes('gzip') && typeof filename === 'string' ? filename : undefined;
}
