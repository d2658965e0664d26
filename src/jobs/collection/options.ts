import { BOOLEAN, FUNCTION, NUMBER, TEXT, TEXTS, type OptionTable } from '../../core/options.js';
import type { Capture } from '../../cdx/capture.js';
import { REMOTE_OPTIONS } from '../../http/option-tables.js';
import type { IndexArchivesOptions } from '../../indexer/index-inputs.js';
import { INDEX_ARCHIVES_OPTIONS } from '../../indexer/option-tables.js';
import { QUERY_OPTIONS } from '../../lookup/option-tables.js';
import type { Query } from '../../lookup/query.js';
import type { ThreadOptions } from '../../node/threads/pool.js';
import { URL_TEXT } from '../option-tables.js';

/** Options of {@link addToCollection}. */
export interface AddOptions extends IndexArchivesOptions, ThreadOptions {
  /** Also add the captures that have been removed, and read archives again for that. */
  readonly restore?: boolean;
  /** The inputs are sorted CDXJ or ZipNum indexes that stay where they are, and are never rewritten or deleted. */
  readonly base?: boolean;
  /** The folders or URLs where the archives of added indexes lie. Default: beside each index. */
  readonly archives?: readonly string[];
}

/** What was added to a collection. */
export interface AddSummary {
  /** How many captures were added, including any that the collection had already. */
  readonly captures: number;
  /** `archives` counts the archives that were read, and `skipped` those that the collection had already. */
  readonly archives: number;
  readonly skipped: number;
  /** How many captures were left out, since they were removed earlier. */
  readonly withheld: number;
  readonly damagedRanges: number;
}

/** Options of {@link removeFromCollection}. At least one must select captures. */
export interface RemoveOptions extends Omit<Query, 'fields' | 'cursor' | 'resolveRevisits' | 'signal'> {
  /** A URL or a pattern. */
  readonly url?: string | URL;
  /** The file name or path of an archive. */
  readonly archive?: string;
  /** Change nothing. */
  readonly dryRun?: boolean;
  /** Keep the captures from coming back when their archive is added again. Default: true. */
  readonly remember?: boolean;
  /** Called for each capture that is removed. */
  readonly onCapture?: (capture: Capture) => void;
  /** Called for each revisit that loses its original. Looking for those reads the whole index. */
  readonly onOrphan?: (revisit: Capture) => void;
  readonly onWarning?: (message: string) => void;
  readonly signal?: AbortSignal;
}

/** What was removed from a collection, or would be. */
export interface RemoveSummary {
  readonly captures: number;
}

export const ADD_OPTIONS: OptionTable<AddOptions> = {
  ...INDEX_ARCHIVES_OPTIONS,
  threads: NUMBER,
  restore: BOOLEAN,
  base: BOOLEAN,
  archives: TEXTS,
};

const UNFIT = ['fields', 'cursor', 'resolveRevisits'];
const selecting = Object.fromEntries(Object.entries(QUERY_OPTIONS).filter(([name]) => !UNFIT.includes(name)));

export const REMOVE_OPTIONS: OptionTable<RemoveOptions> = {
  ...(selecting as typeof QUERY_OPTIONS),
  url: URL_TEXT,
  archive: TEXT,
  dryRun: BOOLEAN,
  remember: BOOLEAN,
  onCapture: FUNCTION,
  onOrphan: FUNCTION,
  onWarning: FUNCTION,
  signal: REMOTE_OPTIONS.signal,
};
