import { domainToASCII } from 'node:url';
import { parse } from 'tldts';

/** A URL's parts as they are written. Common Crawl's table neither normalizes them nor leaves out a default port. */
export interface WrittenUrl {
  readonly protocol?: string;
  readonly host?: string;
  readonly port?: number;
  readonly path?: string;
  readonly query?: string;
}

/** What the table says of a host. An IP address has only a name. */
export interface HostColumns {
  readonly name: string;
  /** The host's labels in reverse order, with the top-level domain first. */
  readonly labels: readonly string[];
  readonly registry?: ListedDomain;
  readonly private?: ListedDomain;
}

interface ListedDomain {
  readonly suffix: string | undefined;
  readonly domain: string | undefined;
}

const WEB_SLASHES = /^(https?:)\/*/i;
const PARTS =
  /^([a-z][a-z\d+.-]*):(?:\/\/(?:[^/?#]*@)?(\[[^\]/?#]*\]|[^:/?#]*)(?::([^/?#]*))?)?([^?#]*)(?:\?([^#]*))?/i;

export function splitUrl(url: string): WrittenUrl {
  const parts: (string | undefined)[] | null = PARTS.exec(url.replace(WEB_SLASHES, '$1//'));
  if (!parts) return {};
  const [, scheme = '', host, port = '', path = '', query] = parts;
  const protocol = scheme.toLowerCase();
  const isOpaque = host === undefined && !path.startsWith('/');
  // In a `dns:` or `whois:` URL, the host is the name that was looked up.
  const subject = protocol === 'dns' || protocol === 'whois' ? path.replace(/^\/+/, '') : undefined;
  if (isOpaque) return { protocol, host: subject };
  return { protocol, host: subject ?? host, port: /^\d{1,9}$/.test(port) ? Number(port) : undefined, path, query };
}

/** A host's public suffix and registered domain, or `undefined` if the Public Suffix List lacks its TLD. */
function listedDomain(host: string, allowPrivateDomains: boolean): ListedDomain | undefined {
  const { domain, publicSuffix, isIcann, isPrivate } = parse(host, { extractHostname: false, allowPrivateDomains });
  return isIcann || isPrivate ? { suffix: publicSuffix ?? undefined, domain: domain ?? undefined } : undefined;
}

export function describeHost(written: string): HostColumns {
  const lowercase = written.toLowerCase();
  if (lowercase.startsWith('[')) return { name: lowercase, labels: [] };
  const name = (domainToASCII(lowercase) || lowercase).replace(/\.$/, '');
  if (/^[\d.]+$/.test(name)) return { name, labels: [] };
  const labels = name.split('.').reverse();
  return { name, labels, registry: listedDomain(name, false), private: listedDomain(name, true) };
}
