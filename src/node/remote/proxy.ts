import { BlockList, isIP } from 'node:net';
import { SurtkitError } from '../../core/errors.js';

const LOOPBACK = ['localhost', '127.0.0.0/8', '0.0.0.0', '::1'];

const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

function isInSubnet(address: string, subnet: string): boolean {
  const [network, bits] = subnet.split('/');
  const familyOf = (ip: string): 'ipv4' | 'ipv6' => (isIP(ip) === 4 ? 'ipv4' : 'ipv6');
  const allBits = isIP(network) === 4 ? 32 : 128;
  const prefix = bits === undefined ? allBits : Number(bits);
  if (!isIP(network) || !Number.isInteger(prefix) || prefix < 0 || prefix > allBits) return false;
  const list = new BlockList();
  list.addSubnet(network, prefix, familyOf(network));
  return list.check(address, familyOf(address));
}

/** An entry of NO_PROXY is `*`, a domain with its subdomains, an address or a subnet, and may end in a port. */
function covers(entry: string, url: URL): boolean {
  if (entry === '*') return true;
  const [, name = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  const defaultPort = url.protocol === 'https:' ? '443' : '80';
  if (port !== undefined && port !== (url.port || defaultPort)) return false;
  const host = withoutBrackets(url.hostname).replace(/\.$/, '');
  if (isIP(host)) return isInSubnet(host, withoutBrackets(name));
  const domain = name.replace(/^\*?\.|\.$/g, '');
  return host === domain || host.endsWith(`.${domain}`);
}

/** The proxy that the environment names for a URL, if any. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv): string | undefined {
  const variable = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const setting = (env[variable.toLowerCase()] || env[variable])?.trim();
  if (!setting) return undefined;
  const exceptions = (env.no_proxy || env.NO_PROXY || '').toLowerCase().match(/[^\s,]+/g) ?? [];
  if ([...LOOPBACK, ...exceptions].some((entry) => covers(entry, url))) return undefined;
  const proxy = setting.includes('://') ? setting : `http://${setting}`;
  if (/^https?:/i.test(proxy) && URL.canParse(proxy)) return proxy;
  throw new SurtkitError('bad-option', `${variable} must be an http:// or https:// URL`);
}
