import { detach, type IndexLine } from '../cdx/line.js';
import { plausibleDates } from '../cdx/timestamp.js';
import { isRevisit } from '../lookup/revisits.js';
import { decodeUtf8, encodeUtf8, type ByteString } from '../url/byte-string.js';
import { parseKey } from '../url/key-parts.js';
import { escapeBlanks } from '../url/percent.js';
import type { Domain } from '../url/domain.js';

/** What captures can be grouped by. `domain` is the registered domain, and `suffix` the public suffix. */
export type Dimension = 'year' | 'month' | 'host' | 'domain' | 'suffix' | 'mime' | 'status';

/** What is counted of a set of captures. */
export interface Counts {
  captures: number;
  /** Distinct keys. */
  urls: number;
  /** Distinct hosts as keys have them: without `www` and port. */
  hosts: number;
  /** The sum of the records' stored lengths. */
  bytes: number;
  revisits: number;
  /** Captures dated before 1991 or in the future. They are left out of `first` and `last`. */
  implausibleDates: number;
  first: string | undefined;
  last: string | undefined;
}

export const noCounts = (): Counts => ({
  captures: 0,
  urls: 0,
  hosts: 0,
  bytes: 0,
  revisits: 0,
  implausibleDates: 0,
  first: undefined,
  last: undefined,
});

export const IMPLAUSIBLE = 'implausible';
const NONE = '-';

interface Host {
  /** As keys start. */
  readonly labels: ByteString;
  readonly name: string | undefined;
  domain?: Domain;
  /** The groups that it has been counted in. */
  readonly groups: Set<string>;
}

interface Group extends Counts {
  readonly name: ByteString;
  lastUrl: number;
  lastHost: Host | undefined;
}

const AUTHORITY_END = /[)/]|$/;

/** Counts lines that come in the order of their keys. What is distinct then shows without remembering all that was seen. */
export class Counter {
  readonly total = this.#newGroup('');
  groups = new Map<ByteString, Group>();
  readonly #readers: ((line: IndexLine, isPlausible: boolean) => string)[];
  readonly #isPlausible = plausibleDates();
  /** Hosts whose keys on other ports may be still to come, after those of their subdomains. */
  readonly #hosts: Host[] = [];
  #host!: Host;
  #authority = ' ';
  #key = '';
  #urls = 0;

  constructor(by: readonly Dimension[], domainOf: (host: string) => Domain) {
    const text = (value: string | undefined): string => (value ? encodeUtf8(escapeBlanks(value)) : NONE);
    const domain = (): Domain => (this.#host.domain ??= domainOf(this.#host.name ?? ''));
    const readers: Record<Dimension, (line: IndexLine, isPlausible: boolean) => string> = {
      year: ({ timestamp }, isPlausible) => (isPlausible ? timestamp.slice(0, 4) : IMPLAUSIBLE),
      month: ({ timestamp }, isPlausible) =>
        isPlausible ? `${timestamp.slice(0, 4)}-${timestamp.slice(4, 6) || '01'}` : IMPLAUSIBLE,
      host: () => text(this.#host.name),
      domain: () => text(domain().registeredDomain),
      suffix: () => text(domain().publicSuffix),
      mime: ({ capture }) => text(capture.mime?.toLowerCase()),
      status: ({ capture }) => String(capture.status ?? NONE),
    };
    this.#readers = by.map((dimension) => readers[dimension]);
  }

  #newGroup(name: ByteString): Group {
    return {
      name,
      captures: 0,
      urls: 0,
      hosts: 0,
      bytes: 0,
      revisits: 0,
      implausibleDates: 0,
      first: undefined,
      last: undefined,
      lastUrl: -1,
      lastHost: undefined,
    };
  }

  /** Whether `line` starts another URL. Only then may the groups be taken away. */
  startsUrl({ key }: IndexLine): boolean {
    return key !== this.#key;
  }

  #enterHost(key: ByteString): void {
    this.#authority = detach(key.slice(0, key.search(AUTHORITY_END) + 1));
    const labels = this.#authority.replace(/(?:(?<!:.*):\d+)?[)/]$/, '');
    while (this.#hosts.length > 0 && !labels.startsWith(this.#hosts.at(-1)!.labels)) this.#hosts.pop();
    if (this.#hosts.at(-1)?.labels !== labels)
      this.#hosts.push({ labels, name: parseKey(decodeUtf8(key))?.host, groups: new Set() });
    this.#host = this.#hosts.at(-1)!;
    if (!/[)/]$/.test(this.#authority)) this.#authority = ' ';
  }

  add(line: IndexLine): void {
    const { key, timestamp } = line;
    if (key !== this.#key) {
      this.#key = key;
      this.#urls++;
      if (!key.startsWith(this.#authority)) this.#enterHost(key);
    }
    const isPlausible = this.#isPlausible(timestamp);
    const { capture } = line;
    const [bytes, revisits] = [capture.length ?? 0, +(isRevisit(capture) || capture.extra?.revisit !== undefined)];
    this.#count(this.total, isPlausible ? timestamp : undefined, bytes, revisits);
    if (this.#readers.length === 0) return;

    let name = this.#readers[0](line, isPlausible);
    for (let i = 1; i < this.#readers.length; i++) name += ` ${this.#readers[i](line, isPlausible)}`;
    let group = this.groups.get(name);
    if (!group) this.groups.set((group = this.#newGroup(detach(name))).name, group);
    this.#count(group, isPlausible ? timestamp : undefined, bytes, revisits);
  }

  #count(group: Group, timestamp: string | undefined, bytes: number, revisits: number): void {
    group.captures++;
    group.bytes += bytes;
    group.revisits += revisits;
    if (timestamp === undefined) group.implausibleDates++;
    else {
      if (group.first === undefined || timestamp < group.first) group.first = detach(timestamp);
      if (group.last === undefined || timestamp > group.last) group.last = detach(timestamp);
    }
    if (group.lastUrl === this.#urls) return;
    group.lastUrl = this.#urls;
    group.urls++;
    const host = this.#host;
    if (group.lastHost === host) return;
    group.lastHost = host;
    if (host.name !== undefined && host.groups.size < host.groups.add(group.name).size) group.hosts++;
  }
}
