import { SurtkitError } from '../../core/errors.js';
import { guardOf } from '../../lookup/access/options.js';
import { Index, type OpenOptions } from '../../lookup/index.js';
import { tryStat } from '../../node/folder.js';
import { nodeRuntime } from '../../node/runtime.js';
import { ArchiveFinder, type RetrieveOptions } from '../../retrieve/archive-finder.js';
import { Retriever } from '../../retrieve/retriever.js';
import { isUrl } from '../../source/location.js';
import { healthOf, type Health, type Listing, type ListingFeed, type Problem } from './listing.js';

const CHECK_INTERVAL = 1000;
const REMOTE_LIFETIME = 60_000;

/** An index as it was opened once. It is closed when it has been replaced and its last request has ended. */
export class Lease {
  readonly finder: ArchiveFinder;
  readonly retriever: Retriever;
  #users = 1;

  constructor(
    readonly index: Index,
    private readonly options: RetrieveOptions,
    /** The indexes that this one is joined from, which it keeps open. */
    private readonly parts: readonly Lease[] = [],
    /** It tells this state of the index's files from others, but for changes within a collection. */
    readonly stamp = '',
  ) {
    this.finder = new ArchiveFinder({ ...options, index }, nodeRuntime);
    this.retriever = new Retriever({ ...options, index }, nodeRuntime, this.finder);
    for (const part of parts) part.retain();
  }

  /** The indexes that were opened from files, and that this one is made of. */
  get openedIndexes(): Index[] {
    return this.parts.length > 0 ? this.parts.flatMap((part) => part.openedIndexes) : [this.index];
  }

  retain(): this {
    this.#users++;
    return this;
  }

  /** A new lease of the same index, under the access rules for a user. */
  for(user: string | undefined): Lease {
    const { index, options } = this;
    if (!user || !index.guard) return this.retain();
    return new Lease(index.guardedBy(index.guard.for(user)), options, [this], this.stamp);
  }

  readonly release = (): void => {
    this.#users--;
    if (this.#users > 0) return;
    void this.index.close();
    for (const part of this.parts) part.release();
  };
}

type Options = OpenOptions & RetrieveOptions & { readonly onWarning?: (message: string) => void };

/** The open indexes of one group of a listing. */
interface OpenGroup {
  readonly lease: Lease;
  readonly stamp: string;
  readonly openedAt: number;
}

const problemOf = (error: unknown): Problem =>
  error instanceof SurtkitError
    ? { file: error.file ?? '', reason: error.reason, isStale: true }
    : { file: '', reason: (error as Error).message, isStale: true };

/** Keeps open what a feed lists. While a named index cannot be opened anew, the old one goes on answering. */
export class LiveIndex {
  #lease: Lease | undefined;
  #listing!: Listing;
  #named: OpenGroup | undefined;
  #found: OpenGroup | undefined;
  /** What failed in this process, beyond what the listing knows. */
  #problems: Problem[] = [];
  /** Why a collection or the access rules cannot be read, which fails every query. */
  #unreadable: Problem[] = [];
  #timer: NodeJS.Timeout | undefined;
  #refreshing: Promise<void> | undefined;
  #isSuspect = false;
  readonly #closer = new AbortController();

  private constructor(
    private readonly feed: ListingFeed,
    private readonly options: Options,
  ) {}

  static async open(feed: ListingFeed, options: Options): Promise<LiveIndex> {
    const live = new LiveIndex(feed, options);
    try {
      await live.#refresh();
    } catch (error) {
      await live.close();
      throw error;
    }
    feed.onChange = () => live.#check();
    live.#timer = setInterval(feed.onChange, CHECK_INTERVAL).unref();
    return live;
  }

  /** The index that answers now. The caller must release it after use. */
  lease(user?: string): Lease {
    return this.#lease!.for(user);
  }

  /** It is aborted when the index is no longer served, which ends the work that no request waits for. */
  get closing(): AbortSignal {
    return this.#closer.signal;
  }

  get health(): Health {
    return healthOf(this.#listing, [...this.#listing.problems, ...this.#problems, ...this.#unreadable]);
  }

  /** Has the named indexes opened anew at the next check. A remote one shows that it was replaced only when a read fails. */
  suspect(): void {
    this.#isSuspect = true;
  }

  /** Collections and access rules follow their own files, but only when they are asked. */
  async #probe(): Promise<void> {
    const { index, release } = this.lease();
    try {
      await index.table.pinned?.();
      this.#unreadable = [];
    } catch (error) {
      this.#unreadable = [problemOf(error)];
    } finally {
      release();
    }
  }

  #check(): void {
    void this.#probe();
    const isOld = this.#listing.named.locations.some(isUrl) && Date.now() - this.#named!.openedAt > REMOTE_LIFETIME;
    if (isOld) this.suspect();
    if (this.feed.listing === this.#listing && !this.#isSuspect && this.#problems.length === 0) return;
    this.#refreshing ??= this.#refresh()
      .catch((error: unknown) => this.#report([problemOf(error)]))
      .finally(() => {
        this.#refreshing = undefined;
      });
  }

  #report(problems: Problem[]): void {
    for (const { file, reason } of problems) {
      const isKnown = this.#problems.some((known) => known.file === file && known.reason === reason);
      if (!isKnown) this.options.onWarning?.(`${file}: ${reason}`);
    }
    this.#problems = problems;
  }

  #replace(old: OpenGroup | undefined, index: Index, stamp: string): OpenGroup {
    old?.lease.release();
    return { lease: new Lease(index, {}), stamp, openedAt: Date.now() };
  }

  #open(locations: readonly string[]): Promise<Index> {
    return locations.length > 0
      ? Index.open(locations, this.options, nodeRuntime)
      : Promise.resolve(Index.join([], nodeRuntime));
  }

  async #openNamed({ named, disorder }: Listing, isSuspect: boolean): Promise<void> {
    const isCurrent = this.#named?.stamp === named.stamp;
    if (disorder) {
      const error = new SurtkitError('unsorted', disorder.reason, disorder);
      // The index that is answering is the unsorted one, so it would miss captures.
      if (isCurrent) this.#named = this.#replace(this.#named, Index.failing(error, nodeRuntime), named.stamp);
      throw error;
    }
    if (!isCurrent || isSuspect)
      this.#named = this.#replace(this.#named, await this.#open(named.locations), named.stamp);
  }

  /** Opens the found indexes. One that has gone bad since it was listed is left out, and an empty stamp causes another try. */
  async #openFound({ found }: Listing, problems: Problem[]): Promise<void> {
    let { locations } = found;
    for (;;) {
      try {
        const stamp = locations === found.locations ? found.stamp : '';
        this.#found = this.#replace(this.#found, await this.#open(locations), stamp);
        return;
      } catch (error) {
        const problem = problemOf(error);
        const others = locations.filter((path) => problem.file !== path && !problem.file.startsWith(`${path}#`));
        if (others.length === locations.length) throw error;
        problems.push(problem);
        locations = others;
      }
    }
  }

  async #join({ named, found, closedNames, archiveRoots }: Listing): Promise<Lease> {
    const parts = [this.#named!.lease, this.#found!.lease];
    const groups = [named, found];
    // A lone ZipNum must stay one, since only that can be paged.
    const filled = parts.filter((_, i) => groups[i].locations.length > 0).map((part) => part.index);
    const joined = Index.join(filled, nodeRuntime);
    const index = closedNames.length > 0 ? joined.without(new Set(closedNames)) : joined;
    const given = [this.options.archives ?? []].flat();
    const homes = this.#named!.lease.index.homes.filter((home) => isUrl(home) || tryStat(home));
    const elsewhere = given.length > 0 ? given : homes;
    const archives = archiveRoots.length > 0 ? [...archiveRoots, ...elsewhere] : given;
    // The only collection among the found indexes is the cache, which has no rules.
    const guard = await guardOf(this.options, this.#named!.lease.index.manifests, nodeRuntime);
    const stamp = [this.#named!.stamp, this.#found!.stamp, ...closedNames].join('\n');
    return new Lease(guard ? index.guardedBy(guard) : index, { ...this.options, archives }, parts, stamp);
  }

  async #refresh(): Promise<void> {
    const { listing } = this.feed;
    const isSuspect = this.#isSuspect;
    this.#isSuspect = false;
    const problems: Problem[] = [];
    try {
      await this.#openNamed(listing, isSuspect);
    } catch (error) {
      if (!this.#named) throw error;
      this.#isSuspect = isSuspect;
      const { file, reason } = problemOf(error);
      problems.push({ file, reason: `the index stays as it was: ${reason}`, isStale: true });
    }
    if (this.#found?.stamp !== listing.found.stamp) await this.#openFound(listing, problems);
    const lease = await this.#join(listing);
    this.#lease?.release();
    this.#lease = lease;
    this.#listing = listing;
    this.#report(problems);
  }

  async close(): Promise<void> {
    this.#closer.abort();
    clearInterval(this.#timer);
    this.feed.onChange = undefined;
    await Promise.all([this.#refreshing, this.feed.close()]);
    for (const lease of [this.#lease, this.#named?.lease, this.#found?.lease]) lease?.release();
  }
}
