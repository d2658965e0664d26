import type { ByteString } from '../core/byte-string.js';
import { SurtkitError } from '../core/errors.js';

/**
 * Where a page of results ended: after `count` lines with the same `mark`, which is a timestamp, or a key and
 * timestamp.
 */
export interface Cursor {
  readonly mark: ByteString;
  readonly count: number;
}

export function encodeCursor({ mark, count }: Cursor): string {
  return btoa(`c${count} ${mark}`).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
}

export function decodeCursor(text: string): Cursor {
  const isBase64 = /^[\w-]+$/.test(text) && text.length % 4 !== 1;
  const match = isBase64 ? /^c(\d{1,15}) (.*)$/s.exec(atob(text.replaceAll('-', '+').replaceAll('_', '/'))) : null;
  if (!match) throw new SurtkitError('bad-option', 'the cursor is not one that a lookup gave');
  return { count: Number(match[1]), mark: match[2] };
}
