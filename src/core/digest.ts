const BASE32 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567';

/** Encodes bytes in the Base32 of RFC 4648, without padding. */
export function toBase32(bytes: ArrayLike<number>): string {
  let text = '';
  for (let bit = 0; bit < bytes.length * 8; bit += 5) {
    const pair = (bytes[bit >> 3] << 8) | (bytes[(bit >> 3) + 1] ?? 0);
    text += BASE32[(pair >> (11 - (bit & 7))) & 31];
  }
  return text;
}

export const toHex = (bytes: Uint8Array): string =>
  Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');

export const withoutAlgorithm = (digest: string): string => digest.slice(digest.lastIndexOf(':') + 1);

/** Matches a hash of SHA-1, SHA-256, SHA-384 or SHA-512 in hexadecimal. */
const HEX_SHA = /^(?:[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{96}|[0-9a-f]{128})$/i;

/** A 32-character digest is taken for Base32 SHA-1, unless it is labelled MD5 or has a digit that Base32 lacks. */
const isHexMd5 = (value: string, digest: string): boolean =>
  /^[0-9a-f]{32}$/i.test(value) && /^md5:|[0189][^:]*$/i.test(digest);

/** Normalizes a digest to unlabelled Base32, so that all spellings of one hash compare equal. */
export function comparableDigest(digest: string): string {
  const value = withoutAlgorithm(digest).replace(/={1,6}$/, '');
  if (!HEX_SHA.test(value) && !isHexMd5(value, digest)) return value.toUpperCase();
  return toBase32(value.match(/../g)!.map((byte) => parseInt(byte, 16)));
}
