/** Compares two ranges of bytes in the order of `LC_ALL=C sort`. */
export function compareBytes(
  a: Uint8Array,
  aStart: number,
  aEnd: number,
  b: Uint8Array,
  bStart: number,
  bEnd: number,
): number {
  const length = Math.min(aEnd - aStart, bEnd - bStart);
  for (let i = 0; i < length; i++) {
    const difference = a[aStart + i] - b[bStart + i];
    if (difference !== 0) return difference;
  }
  return aEnd - aStart - (bEnd - bStart);
}

/** Compares by code unit, which for a string of bytes is byte order. */
export const compareText = (a: string, b: string): number => (a < b ? -1 : +(a > b));
