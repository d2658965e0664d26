import { REVISIT_TYPE } from '../../cdx/capture.js';
import { IndexLine, unpackaged } from '../../cdx/line.js';
import { decodeUtf8, detach, encodeUtf8, type ByteString } from '../../core/byte-string.js';
import { plausibleTimes } from '../../core/timestamp.js';
import type { LineScanner } from '../../formats/line-scanner.js';
import { Literal } from '../../formats/literal.js';
import type { LineFields } from '../../lookup/filters.js';
import { isRevisit } from '../../lookup/originals.js';
import type { Domain } from '../../url/domain.js';
import { parseKey } from '../../url/key-parts.js';
import { escapeBlanks } from '../../url/percent.js';

/** What captures can be grouped by. `domain` is the registered domain, and `suffix` the public suffix. */
export type Dimension = 'year' | 'month' | 'day' | 'host' | 'domain' | 'suffix' | 'mime' | 'status' | 'filename';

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
  /** Only with `containing`: how many pages were searched. The other counts are then of those that hold the text. */
  pages?: number;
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

/** `time` is the timestamp as a number, or 0 if it is implausible. */
type Reader = (line: LineFields, time: number) => string;

interface Host {
  /** The host's labels in reverse, as its keys start with them. */
  readonly labels: ByteString;
  readonly name: string | undefined;
  domain?: Domain;
  /** The groups that it has been counted in. */
  readonly groups: Set<string>;
}

interface Group extends Omit<Counts, 'first' | 'last' | 'pages'> {
  readonly name: ByteString;
  /** The first and last timestamps are held as numbers, which compare faster than text. */
  first: number;
  last: number;
  lastUrl: number;
  lastHost: Host | undefined;
}

/** A group's counts as numbers, in the order of {@link Counts}. Without a plausible date, its times are 0. */
export type Part = readonly number[];
export const PART_LENGTH = 8;

export const partOf = ({ captures, urls, hosts, bytes, revisits, implausibleDates, first, last }: Group): Part => [
  captures,
  urls,
  hosts,
  bytes,
  revisits,
  implausibleDates,
  first > last ? 0 : first,
  Math.max(0, last),
];

export function addPart(counts: Counts, part: Part): void {
  counts.captures += part[0];
  counts.urls += part[1];
  counts.hosts += part[2];
  counts.bytes += part[3];
  counts.revisits += part[4];
  counts.implausibleDates += part[5];
  if (counts.pages !== undefined) counts.pages += part[PART_LENGTH];
  if (part[6] === 0) return;
  const [first, last] = part.slice(6);
  if (counts.first === undefined || first < Number(counts.first)) counts.first = String(first);
  if (counts.last === undefined || last > Number(counts.last)) counts.last = String(last);
}

/** A URL or a host at an edge of a part, which the neighbouring parts may have counted too. */
export interface Overlap {
  /** What all its keys start with, once a blank is put after each. */
  readonly prefix: ByteString;
  readonly measure: 'urls' | 'hosts';
  /** The groups that it was counted in. The total has the empty name. */
  readonly groups: readonly ByteString[];
  readonly hostName?: string;
}

/** The counts of one part of an index. */
export interface PartialCounts {
  /** The first is that of the total. */
  readonly names: readonly ByteString[];
  /** The numbers of each group's {@link Part} in turn. */
  readonly numbers: Float64Array;
  readonly overlaps: readonly Overlap[];
  /** Empty if no line was counted. */
  readonly lastKey: ByteString;
}

const REVISIT_LITERAL = Literal.of('mime', REVISIT_TYPE, true)!;

function countsAsRevisit(line: IndexLine | LineScanner): boolean {
  if (!(line instanceof IndexLine)) {
    const hasType = line.has(REVISIT_LITERAL) ?? line.field('mime') === REVISIT_TYPE;
    return hasType || line.field('revisit') !== undefined;
  }
  // The search of the text spares most lines from being parsed.
  const mayBeRevisit = line.text.includes('visit', line.position.length);
  return mayBeRevisit && (isRevisit(line.capture) || line.field('revisit') !== undefined);
}

/** The archives of different packages often have one name, so that of the package is put before it. */
const filenameOf = (line: LineFields): string | undefined =>
  (line instanceof IndexLine ? unpackaged(line) : line).field('filename');

/** Remembers the names of a dimension that has few, since making and hashing a name costs more than counting a line. */
function remembering<Value>(nameOf: (value: Value) => ByteString): (value: Value) => ByteString {
  const names = new Map<Value, ByteString>();
  return (value) => {
    let name = names.get(value);
    if (name !== undefined) return name;
    if (names.size === MAX_REMEMBERED_NAMES) names.clear();
    name = detach(nameOf(value));
    names.set(typeof value === 'string' ? (detach(value) as Value) : value, name);
    return name;
  };
}

const MAX_REMEMBERED_NAMES = 16_000;
const AUTHORITY_END = /[)/]|$/;

/** Counts lines that come in the order of their keys. What is distinct then shows without remembering all that was seen. */
export class Counter {
  readonly total = this.#newGroup('');
  groups = new Map<ByteString, Group>();
  readonly #readers: Reader[];
  readonly #timeOf = plausibleTimes();
  /** Hosts whose keys on other ports may be still to come, after those of their subdomains. */
  readonly #hosts: Host[] = [];
  #host!: Host;
  #authority = ' ';
  #key = '';
  #urls = 0;
  /** The first key with its groups, once another has followed, and the hosts that may have begun before it. */
  #firstKey = '';
  #firstUrl: Overlap | undefined;
  readonly #firstHosts: Host[] = [];

  /** The list of public suffixes is loaded only for the dimensions that need it. */
  static async by(by: readonly Dimension[]): Promise<Counter> {
    const { domainOfHost } = by.includes('domain') || by.includes('suffix') ? await import('../../url/domain.js') : {};
    return new Counter(by, domainOfHost!);
  }

  private constructor(by: readonly Dimension[], domainOf: (host: string) => Domain) {
    const text = (value: string | undefined): string => (value ? encodeUtf8(escapeBlanks(value)) : NONE);
    const domain = (): Domain => {
      this.#host.domain ??= domainOf(this.#host.name ?? '');
      return this.#host.domain;
    };
    const year = remembering((digits: number) => (digits ? String(digits) : IMPLAUSIBLE));
    const month = remembering((digits: number) => (digits ? String(digits).replace(/..$/, '-$&') : IMPLAUSIBLE));
    const day = remembering((digits: number) => (digits ? String(digits).replace(/(..)(..)$/, '-$1-$2') : IMPLAUSIBLE));
    const asWritten = remembering(text);
    const inLowerCase = remembering((value: string | undefined) => text(value?.toLowerCase()));
    const readers: Record<Dimension, Reader> = {
      year: (_, time) => year(Math.floor(time / 1e10)),
      month: (_, time) => month(Math.floor(time / 1e8)),
      day: (_, time) => day(Math.floor(time / 1e6)),
      host: () => asWritten(this.#host.name),
      domain: () => asWritten(domain().registeredDomain),
      suffix: () => asWritten(domain().publicSuffix),
      mime: (line) => inLowerCase(line.field('mime')),
      status: (line) => asWritten(line.field('status')),
      filename: (line) => asWritten(filenameOf(line)),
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
      first: Infinity,
      last: -Infinity,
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
    const isEnded = /[)/]$/.test(this.#authority);
    let labels = isEnded ? this.#authority.slice(0, -1) : this.#authority;
    if (isEnded && labels.includes(':')) labels = labels.replace(/(?<!:.*):\d+$/, '');
    while (this.#hosts.length > 0 && !labels.startsWith(this.#hosts.at(-1)!.labels)) this.#hosts.pop();
    if (this.#hosts.at(-1)?.labels !== labels) {
      const host: Host = { labels, name: parseKey(decodeUtf8(key))?.host, groups: new Set() };
      this.#hosts.push(host);
      if (this.#firstKey.startsWith(labels)) this.#firstHosts.push(host);
    }
    this.#host = this.#hosts.at(-1)!;
    if (!isEnded) this.#authority = ' ';
  }

  #currentUrl(): Overlap {
    const groups = [this.total, ...this.groups.values()].filter(({ lastUrl }) => lastUrl === this.#urls);
    return { prefix: `${this.#key} `, measure: 'urls', groups: groups.map(({ name }) => name) };
  }

  partialCounts(): PartialCounts {
    const groups = [this.total, ...this.groups.values()];
    const hosts = [...new Set([...this.#firstHosts, ...this.#hosts])];
    const overlaps = hosts.map(({ labels, name, groups }): Overlap => ({
      prefix: labels,
      measure: 'hosts',
      groups: [...groups],
      hostName: name,
    }));
    if (this.#firstUrl) overlaps.push(this.#firstUrl);
    if (this.#urls > 0) overlaps.push(this.#currentUrl());
    const numbers = new Float64Array(groups.length * PART_LENGTH);
    for (const [i, group] of groups.entries()) numbers.set(partOf(group), i * PART_LENGTH);
    return { names: groups.map(({ name }) => name), numbers, overlaps, lastKey: this.#key };
  }

  #enterKey(key: ByteString, sharedLength: number): void {
    if (key === this.#key) return;
    if (this.#urls === 0) this.#firstKey = detach(key);
    if (this.#urls === 1) this.#firstUrl = this.#currentUrl();
    this.#key = key;
    this.#urls++;
    const isSameHost = this.#authority !== ' ' && sharedLength >= this.#authority.length;
    if (!isSameHost && !key.startsWith(this.#authority)) this.#enterHost(key);
  }

  /** `sharedLength` is how many bytes the line is known to start with in common with the one before. */
  add(line: IndexLine | LineScanner, sharedLength = 0): void {
    if (sharedLength <= this.#key.length) this.#enterKey(line.key, sharedLength);
    const time = this.#timeOf(line.timestamp);
    const bytes = (line instanceof IndexLine ? Number(line.field('length')) : line.number('length')) || 0;
    const revisits = countsAsRevisit(line) ? 1 : 0;
    this.#count(this.total, time, bytes, revisits);
    if (this.#readers.length === 0) return;

    let name = this.#readers[0](line, time);
    for (let i = 1; i < this.#readers.length; i++) name += ` ${this.#readers[i](line, time)}`;
    let group = this.groups.get(name);
    if (!group) {
      group = this.#newGroup(detach(name));
      this.groups.set(group.name, group);
    }
    this.#count(group, time, bytes, revisits);
  }

  #count(group: Group, time: number, bytes: number, revisits: number): void {
    group.captures++;
    group.bytes += bytes;
    group.revisits += revisits;
    if (time === 0) group.implausibleDates++;
    if (time !== 0 && time < group.first) group.first = time;
    if (time !== 0 && time > group.last) group.last = time;
    if (group.lastUrl === this.#urls) return;
    group.lastUrl = this.#urls;
    group.urls++;
    const host = this.#host;
    if (group.lastHost === host) return;
    group.lastHost = host;
    if (host.name === undefined || host.groups.has(group.name)) return;
    host.groups.add(group.name);
    group.hosts++;
  }
}
