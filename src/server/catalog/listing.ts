import { relative, sep } from 'node:path';
import { displayName, lastSegment } from '../../source/location.js';

/** A file that is left out, outdated or damaged. */
export interface Problem {
  readonly file: string;
  readonly reason: string;
  /** Whether the problem keeps the server from picking up changes, so that answers may be out of date. */
  readonly isStale?: boolean;
}

/** Index files that are opened together. */
export interface IndexGroup {
  readonly locations: readonly string[];
  /** A hash that changes whenever one of the files does. */
  readonly stamp: string;
}

/** What is to be served now. It is plain data, since it crosses to worker processes. */
export interface Listing {
  /** The indexes that the user named. */
  readonly named: IndexGroup;
  /** Set if one of the indexes that the user named is not sorted. */
  readonly disorder?: Problem & { readonly offset?: number };
  /** The indexes in the served folders, and those that were made for their archives. */
  readonly found: IndexGroup;
  /** The old names of `.open` archives that have been finished and renamed. Lines with these names are hidden. */
  readonly closedNames: readonly string[];
  readonly folders: readonly string[];
  /** Where to look for archives: the served folders that hold any, and single archives that a search would miss. */
  readonly archiveRoots: readonly string[];
  readonly problems: readonly Problem[];
  /** The files that are still being checked or indexed. */
  readonly pending: readonly string[];
}

/** Holds the current listing, and calls `onChange` whenever it changes. */
export interface ListingFeed {
  readonly listing: Listing;
  onChange?: () => void;
  close(): Promise<void>;
}

/** The answer of `/health`. */
export interface Health {
  readonly status: 'ok' | 'checking' | 'degraded';
  /** Set if answers may be out of date. */
  readonly stale?: true;
  readonly problems?: readonly Problem[];
  readonly pending?: readonly string[];
}

const ABSOLUTE_FOLDER = /(?<=^|[\s"])(?:[A-Z]:)?[/\\][^"]*[/\\]/g;

/** Builds the answer of `/health`. It names files without revealing where the server keeps them. */
export function healthOf({ folders, pending }: Listing, problems: readonly Problem[]): Health {
  function publicName(file: string): string {
    const below = folders.map((folder) => relative(folder, file)).find((path) => /^(?!\.\.|\w:)./.test(path));
    return below?.replaceAll(sep, '/') ?? lastSegment(displayName(file));
  }
  const waiting = pending.length > 0 ? pending.map(publicName) : undefined;
  if (problems.length === 0) return { status: waiting ? 'checking' : 'ok', pending: waiting };
  return {
    status: 'degraded',
    stale: problems.some(({ isStale }) => isStale) || undefined,
    problems: problems.map(({ file, reason }) => ({
      file: publicName(file),
      reason: reason.replace(ABSOLUTE_FOLDER, ''),
    })),
    pending: waiting,
  };
}

/** A stale server answers 503, which tells a load balancer to send clients to another. */
export const healthAnswer = (health: Health): Response => Response.json(health, { status: health.stale ? 503 : 200 });
