import { relative, sep } from 'node:path';
import { displayName, lastSegment } from '../../source/location.js';

/** A file that is left out, outdated or damaged. */
export interface Problem {
  readonly file: string;
  readonly reason: string;
  /** Whether it keeps the server from following changes. A file that is merely bad does not. */
  readonly isStale?: boolean;
}

/** Index files that are opened together. */
export interface IndexGroup {
  readonly locations: readonly string[];
  /** It changes whenever one of the files does. */
  readonly stamp: string;
}

/** What is to be served now. It is plain data, since it crosses to worker processes. */
export interface Listing {
  /** The indexes that the user named. */
  readonly named: IndexGroup;
  /** It is set if one of the named indexes is out of order. */
  readonly disorder?: Problem & { readonly offset?: number };
  /** The indexes in the served folders, and those that were made for their archives. */
  readonly found: IndexGroup;
  /** The `.open` archives that have been closed, whose old lines are hidden. */
  readonly closedNames: readonly string[];
  readonly folders: readonly string[];
  /** The served folders that hold archives, and the archives that would not be found in those. */
  readonly archiveRoots: readonly string[];
  readonly problems: readonly Problem[];
  /** The files that are still being checked or indexed. */
  readonly pending: readonly string[];
}

/** Gives the current listing, and tells its one user of each new one. */
export interface ListingFeed {
  readonly listing: Listing;
  onChange?: () => void;
  close(): Promise<void>;
}

/** The answer of `/health`. */
export interface Health {
  readonly status: 'ok' | 'checking' | 'degraded';
  /** It is set if answers may be stale. */
  readonly stale?: true;
  readonly problems?: readonly Problem[];
  readonly pending?: readonly string[];
}

const ABSOLUTE_FOLDER = /(?<=^|[\s"])(?:[A-Z]:)?[/\\][^"]*[/\\]/g;

/** Clients are told the names of files, but not where the server keeps them. */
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

/** The status tells a load balancer to send clients to another server. */
export const healthAnswer = (health: Health): Response => Response.json(health, { status: health.stale ? 503 : 200 });
