import { pickIndexFiles } from '../lookup/discover.js';
import { openIndex } from '../lookup/node/open.js';
import type { Index, OpenOptions } from '../lookup/open.js';
import { Retriever, type RetrieveOptions } from '../retrieve/retriever.js';
import { isUrl } from '../source/location.js';
import { listFolder } from '../source/node/open.js';

const CHECK_INTERVAL = 1000;
const REMOTE_LIFETIME = 60_000;

/** An index as it was opened once. It is closed when it has been replaced and its last request has ended. */
export class Lease {
  readonly retriever: Retriever;
  #users = 1;

  constructor(
    readonly index: Index,
    options: RetrieveOptions,
  ) {
    this.retriever = new Retriever({ ...options, index });
  }

  retain(): this {
    this.#users++;
    return this;
  }

  readonly release = (): void => {
    if (--this.#users === 0) void this.index.close();
  };
}

type Options = OpenOptions & RetrieveOptions & { readonly onWarning?: (message: string) => void };

/** Follows index files and folders as they change. While a new state cannot be opened, the old one goes on answering. */
export class LiveIndex {
  #lease!: Lease;
  #listing = '';
  #lastFailure = '';
  #timer: NodeJS.Timeout | undefined;
  #refreshing: Promise<void> | undefined;
  #isSuspect = false;
  #openedAt = 0;

  private constructor(
    private readonly locations: readonly string[],
    private readonly options: Options,
  ) {}

  static async open(locations: readonly string[], options: Options): Promise<LiveIndex> {
    const live = new LiveIndex(locations, options);
    await live.#reopen(await live.#list());
    live.#timer = setInterval(() => void (live.#refreshing ??= live.#refresh()), CHECK_INTERVAL).unref();
    return live;
  }

  /** To be released after use. */
  lease(): Lease {
    return this.#lease.retain();
  }

  /** A remote index shows that it was replaced only when a read fails. */
  suspect(): void {
    this.#isSuspect = true;
  }

  async #list(): Promise<string> {
    const listings = await Promise.all(
      this.locations.filter((location) => !isUrl(location)).map((folder) => listFolder(folder, this.options)),
    );
    return pickIndexFiles(listings.flatMap((files) => files ?? [])).join('\n');
  }

  async #reopen(listing: string): Promise<void> {
    this.#openedAt = Date.now();
    const index = await openIndex(this.locations, this.options);
    const lease = new Lease(index, this.options);
    (this.#lease as Lease | undefined)?.release();
    [this.#lease, this.#listing, this.#lastFailure, this.#isSuspect] = [lease, listing, '', false];
  }

  async #refresh(): Promise<void> {
    try {
      const listing = await this.#list();
      if (this.locations.some(isUrl) && Date.now() - this.#openedAt > REMOTE_LIFETIME) this.suspect();
      if (listing !== this.#listing || this.#isSuspect || this.#lease.index.isStale) await this.#reopen(listing);
    } catch (error) {
      const { message } = error as Error;
      if (message !== this.#lastFailure) this.options.onWarning?.(`the index stays as it was: ${message}`);
      this.#lastFailure = message;
    }
    this.#refreshing = undefined;
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await this.#refreshing;
    this.#lease.release();
  }
}
