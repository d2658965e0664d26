import { detach } from '../../core/byte-string.js';
import { checkArgument, pickOptions, TEXTS } from '../../core/options.js';
import type { Index } from '../../lookup/index.js';
import { checkQuery, QUERY_OPTIONS } from '../../lookup/option-tables.js';
import type { Query } from '../../lookup/query.js';
import { completeUrl } from '../../lookup/ranges.js';
import { resolveDialect } from '../../url/keys.js';
import { surt } from '../../url/surt.js';
import { URL_FILTER_OPTIONS } from '../option-tables.js';
import type { Scope } from './scope.js';

/** Which URLs a {@link UrlFilter} keeps. Query options such as `from` limit which captures count for `missingFrom`. */
export interface UrlFilterOptions extends Query {
  readonly allow?: Scope;
  /** Drop the URLs in this scope, even if `allow` covers them. */
  readonly deny?: Scope;
  /** Keep only the first URL with each key. The keys are held in memory. */
  readonly unique?: boolean;
  /** Keep only URLs that have no capture in this index. */
  readonly missingFrom?: Index;
}

/** A `Set` holds no more entries than this, so the keys are spread over several. */
const MAX_SET_SIZE = 2 ** 24;

/** Decides which URLs of a list are still to be archived. */
export class UrlFilter {
  /** How many URLs were read, kept, and dropped for each reason. */
  readonly counts = { read: 0, kept: 0, outOfScope: 0, repeated: 0, archived: 0 };
  readonly #keys = [new Set<string>()];

  constructor(private readonly options: UrlFilterOptions) {
    checkQuery(options, URL_FILTER_OPTIONS);
    resolveDialect(options);
  }

  #isInScope(url: string): boolean {
    const { allow, deny } = this.options;
    return allow?.covers(url) !== false && !deny?.covers(url);
  }

  #isNew(url: string): boolean {
    const key = surt(completeUrl(url), { dialect: this.options.dialect });
    if (this.#keys.some((keys) => keys.has(key))) return false;
    this.#keys[0].add(detach(key));
    if (this.#keys[0].size === MAX_SET_SIZE) this.#keys.unshift(new Set());
    return true;
  }

  /** Filters the next batch of URLs, and returns those that are kept, unchanged. */
  async keep(urls: readonly string[]): Promise<string[]> {
    checkArgument('the URLs', urls, TEXTS);
    const { counts, options } = this;
    const query: Query = { match: 'exact', ...pickOptions<Query>(options, QUERY_OPTIONS) };
    const kept: string[] = [];
    for (const url of urls) {
      if (!this.#isInScope(url)) counts.outOfScope++;
      else if (options.unique && !this.#isNew(url)) counts.repeated++;
      else if (options.missingFrom && (await options.missingFrom.lookup(url, query).first())) counts.archived++;
      else kept.push(url);
    }
    counts.read += urls.length;
    counts.kept += kept.length;
    return kept;
  }
}
