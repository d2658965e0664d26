// The options and results of the jobs that look after links.
import { BOOLEAN, FUNCTION, NUMBER, TEXT, type OptionTable } from '../../core/options.js';
import type { RemoteOptions } from '../../core/remote-options.js';
import { REMOTE_OPTIONS, SIGNAL } from '../../http/option-tables.js';
import type { Index } from '../../lookup/index.js';
import { INDEX, QUERY_OPTIONS } from '../../lookup/option-tables.js';
import type { RetrieveOptions } from '../../retrieve/archive-finder.js';
import { ARCHIVES } from '../../retrieve/option-tables.js';

/** What became of a link. `moved` is redirected to a page, `missing` is 404 or 410, and `gone` has no host to connect to. */
export type LinkState = 'ok' | 'moved' | 'missing' | 'error' | 'gone';

/** How a page's text compares with that of its capture. */
export type ContentState = 'identical' | 'similar' | 'different';

/** How listed URLs are fetched. Times are in milliseconds. */
export interface FetchingOptions {
  /** Also reach loopback, private and link-local addresses. */
  readonly allowPrivate?: boolean;
  /** How many hosts are asked at once. Default: 8. */
  readonly concurrency?: number;
  /** The wait between two requests to one host. Default: 1,000. */
  readonly pause?: number;
  /** How often a failed request is tried again. Default: 2. */
  readonly retries?: number;
  /** The longest wait for a byte. Default: 30,000. */
  readonly timeout?: number;
  /** The longest time for reading one response. Default: 120,000. */
  readonly maxTime?: number;
  /** The most bytes in one response. Default: 100,000,000. */
  readonly maxSize?: number;
  readonly onWarning?: (message: string) => void;
  readonly signal?: AbortSignal;
}

/** Which capture stands for a link, and where its content is. */
export interface LinkCaptureOptions extends Pick<RetrieveOptions, 'archives'>, Pick<RemoteOptions, 'headers'> {
  /** Take the capture closest to this time, whatever date the link has. */
  readonly closest?: string | Date;
}

/** A URL with the time at which it was cited or captured. */
export interface DatedUrl {
  readonly url: string;
  readonly timestamp?: string;
}

/** URLs, or objects with one, such as captures. */
export type LinkList = Iterable<string | URL | DatedUrl> | AsyncIterable<string | URL | DatedUrl>;

/** Options of {@link checkLinks}. `headers` go only to the index's archives, never to a listed URL. */
export interface CheckLinksOptions extends FetchingOptions, LinkCaptureOptions {
  /** Compare each page with its capture in this index. */
  readonly index?: Index;
}

/** What checking a link found. */
export interface LinkCheck {
  readonly url: string;
  readonly state: LinkState;
  /** That of the last response, if the last request got one. */
  readonly status?: number;
  /** The last URL that was asked for. */
  readonly finalUrl?: string;
  /** Why the state is not `ok` or `moved`. */
  readonly reason?: string;
  /** That of the capture in the index, or else the one that the list gave. */
  readonly timestamp?: string;
  /** The one that the list gave. */
  readonly listedTimestamp?: string;
  readonly content?: ContentState;
  /** From 0 to 1, which only identical text gets. */
  readonly similarity?: number;
  /** Why a page that has a capture could not be compared with it. */
  readonly comparisonFailure?: string;
}

/** Options of {@link saveLinks} and {@link watchLinks}. */
export interface SaveLinksOptions extends FetchingOptions {
  /** Skip what was saved within this many milliseconds. Default: 7 days. */
  readonly recent?: number;
  /** Called with the path of each finished WARC. If it fails or is cut short, the next run that has one calls it again. */
  readonly onWarc?: (path: string) => void | Promise<void>;
}

/** Options of {@link watchLinks}. */
export interface WatchLinksOptions extends SaveLinksOptions {
  /** The heading of the CSV column that holds the URLs. */
  readonly column?: string;
  /** Called each time that the queue has been worked off. */
  readonly onSaved?: (summary: SaveSummary) => void;
}

/** How many listed URLs came to each end, and what else went wrong. */
export interface SaveSummary {
  readonly saved: number;
  /** Fetched, and stored as revisits. */
  readonly unchanged: number;
  /** Not fetched, since they were saved recently or listed before. */
  readonly skipped: number;
  readonly failed: number;
  /** Styles, images and fonts that may exist but could not be fetched. */
  readonly failedParts: number;
  /** WARCs for which `onWarc` failed. */
  readonly failedWarcs: number;
}

/** Options of {@link repairLinks}. `headers` go only to the index's archives, never to a link. */
export interface RepairLinksOptions extends FetchingOptions, LinkCaptureOptions {
  readonly index: Index;
  /** A template such as `https://replay.example/{timestamp}/{url}`. */
  readonly replayUrl: string;
  /** Change the files. Default: only say what would change. */
  readonly write?: boolean;
}

/** A link that is `missing` or `gone`. */
export interface DeadLink {
  readonly url: string;
  readonly line: number;
  /** It is missing if the index has no page for the link. */
  readonly replacement?: string;
}

/** A document that has dead links. */
export interface RepairedDocument {
  readonly file: string;
  readonly links: readonly DeadLink[];
  /** The changes as a unified diff, which is empty if there are none. */
  readonly diff: Uint8Array;
}

/** The reason for refusing an address ends with this. */
export const IS_PRIVATE = 'is a loopback, private or link-local address';

export const FETCHING_OPTIONS: OptionTable<FetchingOptions> = {
  allowPrivate: BOOLEAN,
  concurrency: NUMBER,
  pause: NUMBER,
  retries: NUMBER,
  timeout: NUMBER,
  maxTime: NUMBER,
  maxSize: NUMBER,
  onWarning: FUNCTION,
  signal: SIGNAL,
};

export const CHECK_OPTIONS: OptionTable<CheckLinksOptions> = {
  ...FETCHING_OPTIONS,
  index: INDEX,
  archives: ARCHIVES,
  headers: REMOTE_OPTIONS.headers,
  closest: QUERY_OPTIONS.closest,
};

export const SAVE_OPTIONS: OptionTable<SaveLinksOptions> = { ...FETCHING_OPTIONS, recent: NUMBER, onWarc: FUNCTION };

export const WATCH_OPTIONS: OptionTable<WatchLinksOptions> = { ...SAVE_OPTIONS, column: TEXT, onSaved: FUNCTION };

export const REPAIR_OPTIONS: OptionTable<RepairLinksOptions> = { ...CHECK_OPTIONS, replayUrl: TEXT, write: BOOLEAN };
