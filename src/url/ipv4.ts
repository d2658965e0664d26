export const formatIpv4 = (address: number): string =>
  `${address >>> 24}.${(address >>> 16) & 0xff}.${(address >>> 8) & 0xff}.${address & 0xff}`;

/** Joins one to four numbers as `inet_aton` does: the last fills the remaining bytes. A `NaN` gives `undefined`. */
export function joinIpv4(numbers: readonly number[]): string | undefined {
  const leading = numbers.slice(0, -1);
  const last = numbers[leading.length];
  if (leading.length > 3 || !leading.every((byte) => byte <= 255) || !(last < 256 ** (4 - leading.length)))
    return undefined;
  return formatIpv4(leading.reduce((address, byte, i) => address + byte * 256 ** (3 - i), last));
}

export const parseOctal = (digits: string): number => (/^[0-7]+$/.test(digits) ? parseInt(digits, 8) : NaN);

export const parseOctalOrDecimal = (digits: string): number =>
  digits.startsWith('0') ? parseOctal(digits) : Number(digits);

/** Returns the low 32 bits of a decimal number. Only its last 32 digits matter, since 10^32 is a multiple of 2^32. */
export const low32Bits = (digits: string): number => Number(BigInt(digits.slice(-32)) & 0xffffffffn);

/** Normalizes IPv4 as Python's `surt` does. It accepts one decimal number, or dotted numbers as glibc reads them. */
export function normalizeIpv4Python(host: string): string {
  if (/^\d+$/.test(host)) return formatIpv4(low32Bits(host));
  if (!/^(?:[1-9]\d*(?:\.\d+){1,3}|0[0-7]*(?:\.[0-7]+){1,3})$/.test(host)) return host;
  return joinIpv4(host.split('.').map(parseOctalOrDecimal)) ?? host;
}

/** Normalizes IPv4 as webarchive-commons does. It accepts a 64-bit number, or four parts, all octal if the first is. */
export function normalizeIpv4Java(host: string): string {
  if (/^\d+$/.test(host))
    return /^0*\d{1,19}$/.test(host) && BigInt(host.slice(-19)) < 2n ** 63n ? formatIpv4(low32Bits(host)) : host;
  if (!/^\d+(?:\.\d+){3}$/.test(host)) return host;
  return joinIpv4(host.split('.').map(host.startsWith('0') ? parseOctal : Number)) ?? host;
}

/** Normalizes IPv4 as OutbackCDX does. It accepts one number in decimal, octal, or hex without letters. */
export function normalizeDotlessIpv4(host: string): string {
  if (!/^(?:0x)?\d{1,12}$/.test(host)) return host;
  return joinIpv4([host.startsWith('0x') ? Number(host) : parseOctalOrDecimal(host)]) ?? host;
}
