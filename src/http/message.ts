import type { ByteString } from '../core/byte-string.js';
import { HeaderBlock } from './header-block.js';

/** An archived HTTP response or request, without its body. */
export interface HttpMessage {
  /** Of a response, if it is three digits. */
  readonly status: number | undefined;
  /** Of a request, in capitals. */
  readonly method: string | undefined;
  readonly headers: HeaderBlock;
}

const STATUS_LINE = /^\S+ +([1-9]\d\d)(?!\S)/;

export function statusOf(headers: HeaderBlock): number | undefined {
  const digits = STATUS_LINE.exec(headers.firstLine)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

export const methodOf = (headers: HeaderBlock): string => headers.firstLine.split(' ', 1)[0].toUpperCase();

/** Such as `100 Continue` or `103 Early Hints`, which the real response follows. After a 101 comes another protocol. */
export const isInterim = (status: number | undefined): boolean =>
  status !== undefined && status < 200 && status !== 101;

/** Passes the interim responses, given the first and the bytes after it. Returns the last response, and where it ends. */
export function finalResponse(first: HeaderBlock, following: ByteString): { headers: HeaderBlock; end: number } {
  let found = { headers: first, end: 0 };
  while (isInterim(statusOf(found.headers)) && following.startsWith('HTTP/', found.end)) {
    const headers = new HeaderBlock(following, found.end);
    if (headers.end === -1) break;
    found = { headers, end: headers.end };
  }
  return found;
}

/** The names in all fields with a name, such as `Content-Encoding: gzip, br`, in lower case and without parameters. */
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
