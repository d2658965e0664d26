import { decodeUtf8, isAscii, isUtf8, replaceStrayBytes, trim, type ByteString } from '../core/byte-string.js';
import { hostToAscii } from './idna2003.js';
import { formatIpv4 } from './ipv4.js';
import { formatIpv6, parseIpv6 } from './ipv6.js';
import { decodeOnce } from './percent.js';

/** A placeholder for a dot inside a label, which must not split the host. A decoded host has no other `%2e`. */
export const DOT_IN_LABEL = '%2e';

const DEFAULT_PORTS = new Map([
  ['http', '80'],
  ['https', '443'],
]);

export function punycodeLeniently(host: ByteString): ByteString {
  if (isAscii(host)) return host;
  return hostToAscii(decodeUtf8(replaceStrayBytes(host, () => '')), 'python') ?? host;
}

/**
 * Converts a host to Punycode, unless that would form a new `%XX` escape, which keying the result again would decode.
 */
export function punycodeStably(host: ByteString): ByteString {
  const ascii = punycodeLeniently(host);
  return decodeOnce(ascii) === ascii ? ascii : host;
}

export const trimDots = (host: string): string => trim(host, (code) => code === 0x2e);

export const stripWww = (host: string): string => host.replace(/^www\d*\./, '');

export const isDefaultPort = (port: string, scheme: string): boolean =>
  DEFAULT_PORTS.get(scheme.toLowerCase()) === port;

export const isBareIpv6 = (host: string): boolean => /^[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*$/i.test(host);

export const isDottedQuad = (host: string): boolean => /^\d{1,3}\.\d{1,3}\.\d{1,3}\.\d{1,3}$/.test(host);

/** `a.example.com` becomes `com,example,a`. */
export function reverseLabels(host: string, separator = '.', joint = ','): string {
  let end = host.indexOf(separator);
  if (end === -1) return host;
  let reversed = host.slice(0, end);
  for (;;) {
    const start = end + 1;
    end = host.indexOf(separator, start);
    if (end === -1) return host.slice(start) + joint + reversed;
    reversed = host.slice(start, end) + joint + reversed;
  }
}

/** Converts a host to Punycode as Java's IDNA does. A host that Java refuses stays as it is. */
export function punycodeStrictly(host: ByteString): ByteString {
  return isAscii(host) || !isUtf8(host) ? host : (hostToAscii(decodeUtf8(host), 'java') ?? host);
}

/** Removes leading `www` labels, but leaves at least `minLabels`. */
export function stripWwwLabels(host: string, minLabels: number): string {
  if (!host.startsWith('www')) return host;
  const labels = host.split('.');
  const first = labels.findIndex((label, i) => labels.length - i <= minLabels || !/^www\d*$/.test(label));
  return labels.slice(first).join('.');
}

/**
 * Formats IPv6 with OutbackCDX's bug: it reads bytes as signed, so a group with a byte of 0x80 or more becomes `::`.
 */
export function formatIpv6Lossily(host: string): string {
  const groups = host.startsWith('[') ? parseIpv6(host.slice(1, -1)) : undefined;
  if (!groups) return host;
  if (groups.join(':').startsWith('0:0:0:0:0:65535:')) return formatIpv4(groups[6] * 0x10000 + groups[7]);
  return formatIpv6(groups.map((group) => (group & 0x8080 ? -1 : group)));
}
