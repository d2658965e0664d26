// RFC 9110, section 14.
import type { ContentRange } from '../../retrieve/answers.js';

/**
 * The bytes that a `Range` header asks for. A server may ignore the header, and so this gives `undefined` for several
 * ranges, for another unit and for bad syntax.
 */
export function parseRange(header: string, size: number): ContentRange | 'unsatisfiable' | undefined {
  const [, first, last] = /^bytes=[ \t]*(\d*)-(\d*)$/i.exec(header) ?? [];
  if (!first && !last) return undefined;
  if (first && last && Number(last) < Number(first)) return undefined;
  const start = first ? Number(first) : Math.max(0, size - Number(last));
  const end = first && last ? Math.min(size, Number(last) + 1) : size;
  return start < end ? { start, end, size } : 'unsatisfiable';
}

export const formatRange = ({ start, end, size }: ContentRange): string => `bytes ${start}-${end - 1}/${size}`;
