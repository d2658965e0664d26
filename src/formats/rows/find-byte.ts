const WORD = 4;
const EACH_BYTE = 0x01010101;
const HIGH_BITS = 0x80808080;

/** The offset of the first occurrence of either of two ASCII bytes, or `end` if there is none. */
export function findEither(view: DataView, start: number, end: number, one: number, other: number): number {
  const ones = Math.imul(one, EACH_BYTE);
  const others = Math.imul(other, EACH_BYTE);
  let at = start;
  for (; at + WORD <= end; at += WORD) {
    // XOR turns a matching byte into zero, and subtracting 1 from that sets its high bit.
    const word = view.getInt32(at, true);
    const borrows = ((word ^ ones) - EACH_BYTE) | ((word ^ others) - EACH_BYTE);
    if (borrows & ~word & HIGH_BITS) break;
  }
  while (at < end && view.getUint8(at) !== one && view.getUint8(at) !== other) at++;
  return at;
}
