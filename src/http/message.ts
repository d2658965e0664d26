import type { ByteString } from '../core/byte-string.js';
import { HeaderBlock } from './header-block.js';

/** An archived HTTP response or request, without its body. */
export interface HttpMessage {
  /** The status code of a response, if it has a valid three-digit one. */
  readonly status: number | undefined;
  /** The method of a request, in upper case. */
  readonly method: string | undefined;
  readonly headers: HeaderBlock;
}

const STATUS_LINE = /^\S+ +([1-9]\d\d)(?!\S)/;

export function statusOf(headers: HeaderBlock): number | undefined {
  const digits = STATUS_LINE.exec(headers.firstLine)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

export const methodOf = (headers: HeaderBlock): string => headers.firstLine.split(' ', 1)[0].toUpperCase();

/** Whether a status is a 1xx that the real response follows. 101 is not, since another protocol follows it. */
export const isInterim = (status: number | undefined): boolean =>
  status !== undefined && status < 200 && status !== 101;

/**
 * Skips interim responses, given the first response and the bytes after it. Returns the last, and its end in
 * `following`.
 */
export function finalResponse(first: HeaderBlock, following: ByteString): { headers: HeaderBlock; end: number } {
  let found = { headers: first, end: 0 };
  while (isInterim(statusOf(found.headers)) && following.startsWith('HTTP/', found.end)) {
    const headers = new HeaderBlock(following, found.end);
    if (headers.end === -1) break;
    found = { headers, end: headers.end };
  }
  return found;
}

/**
 * Lists the tokens of a comma-separated header, such as `Content-Encoding: gzip, br`, in lower case without parameters.
 */
export function tokensOf(headers: HeaderBlock | undefined, name: string): string[] {
  const items = headers?.getAll(name).flatMap((value) => value.split(',')) ?? [];
  return items.flatMap(
    (item) =>
      item
        .split(';', 1)[0]
        .toLowerCase()
        .match(/[\w-]+/g) ?? [],
  );
}
