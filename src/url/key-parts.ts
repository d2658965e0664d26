import { checkArgument, TEXT } from '../core/options.js';
import { isBareIpv6, reverseLabels } from './host.js';

/** What a key says of its URL. */
export interface KeyParts {
  /** The host in the usual order, without the `www` that the dialect removed. */
  readonly host: string;
  readonly port: number | undefined;
  /** The path, with the query. */
  readonly path: string;
}

/**
 * Matches a key's host and port: `com,example:81)`, OutbackCDX's `com,example):81` and `192.0.2.1`, or `example.com`.
 */
const AUTHORITY = /^(?:([^/)]*)\)(:\d+)?|([^/:)]+)(:\d+)?)(?=\/|$)/;

/**
 * The host, port and path of a key in any dialect, or `undefined` for a key without a host, such as `urn:isbn:1`.
 *
 * @example
 * ```ts
 * parseKey('com,example,blog:8080)/a?b=1'); // { host: 'blog.example.com', port: 8080, path: '/a?b=1' }
 * ```
 */
export function parseKey(key: string): KeyParts | undefined {
  checkArgument('the key', key, TEXT);
  const match = AUTHORITY.exec(key);
  if (!match || match[1] === '' || match[3] === key) return undefined;
  const [authority, labels, laterPort, plainHost, plainPort] = match as (string | undefined)[];
  const innerPort = !labels?.includes(':') || isBareIpv6(labels) ? undefined : /:\d+$/.exec(labels)?.[0];
  const port = innerPort ?? laterPort ?? plainPort;
  const host = plainHost ?? reverseLabels(labels!.slice(0, labels!.length - (innerPort?.length ?? 0)), ',', '.');
  return { host, port: port === undefined ? undefined : Number(port.slice(1)), path: key.slice(authority!.length) };
}
