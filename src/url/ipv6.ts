import { joinIpv4 } from './ipv4.js';

const DOTTED_TAIL = /:((?:(?:0|[1-9]\d{0,2})\.){3}(?:0|[1-9]\d{0,2}))$/;

/** The eight groups of an IPv6 address, given without brackets. */
export function parseIpv6(text: string): number[] | undefined {
  const hex = text.replace(DOTTED_TAIL, (tail, dotted: string) => {
    const [a, b, c, d] = dotted.split('.').map(Number);
    return joinIpv4([a, b, c, d]) ? `:${(a * 256 + b).toString(16)}:${(c * 256 + d).toString(16)}` : tail;
  });
  const halves = hex.split('::').map((half) => (half === '' ? [] : half.split(':')));
  const missing = 8 - halves.flat().length;
  const isValid = halves.length === 1 ? missing === 0 : halves.length === 2 && missing > 0;
  if (!isValid || !halves.flat().every((group) => /^[0-9a-f]{1,4}$/i.test(group))) return undefined;
  return [...halves[0], ...Array<string>(missing).fill('0'), ...(halves[1] ?? [])].map((group) => parseInt(group, 16));
}

/**
 * Formats IPv6 in brackets by RFC 5952: the first longest run of zeros becomes `::`. A group of -1 also becomes `::`.
 */
export function formatIpv6(groups: readonly number[]): string {
  const text = `:${groups.map((group) => group.toString(16)).join(':')}:`;
  const zeros = (text.match(/(?::0){2,}:/g) ?? []).reduce((best, run) => (run.length > best.length ? run : best), '');
  return `[${(zeros ? text.replace(zeros, ':-1:') : text).replace(/(?::-1)+:/g, '::').replace(/^:(?!:)|(?<!:):$/g, '')}]`;
}
