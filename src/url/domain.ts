import { parse } from 'tldts';
import { parseKey } from './key-parts.js';

/** A host's registered domain and suffix, by the Public Suffix List. Both are `undefined` for an IP address. */
export interface Domain {
  /** The registered domain, such as `example.co.uk`. */
  readonly registeredDomain: string | undefined;
  /** The public suffix, such as `co.uk`. */
  readonly publicSuffix: string | undefined;
}

export function domainOfHost(host: string, allowPrivateDomains = false): Domain {
  const { domain, publicSuffix } = parse(host, { extractHostname: false, allowPrivateDomains });
  return { registeredDomain: domain ?? undefined, publicSuffix: publicSuffix || undefined };
}

/** The registered domain and public suffix of a key's host, by the ICANN part of the Public Suffix List. */
export function domainOfKey(key: string): Domain {
  return domainOfHost(parseKey(key)?.host ?? '');
}
