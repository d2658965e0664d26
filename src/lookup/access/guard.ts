import type { IndexLine } from '../../cdx/line.js';
import { whenReady } from '../../core/byte-source.js';
import { SurtkitError } from '../../core/errors.js';
import type { RemoteOptions } from '../../core/remote-options.js';
import type { Runtime } from '../../core/runtime.js';
import { filterScan, type Eager, type Scan } from '../scan.js';
import type { Table } from '../table.js';
import type { AccessOptions } from './options.js';
import { RuleFiles } from './rule-files.js';
import { Judge, type RuleSet } from './rule-set.js';
import type { RuleText } from './rule.js';

const COLLECTION_RULES = 'access.aclj';

/** A capture, or what a record says of itself. */
export interface Guarded {
  readonly url: string;
  readonly urlkey?: string;
  readonly timestamp: string;
}

/** A table that does not change, without the lines that its judge excludes. */
class JudgedTable implements Table {
  readonly aliasesOf: Table['aliasesOf'];

  constructor(
    readonly unguarded: Table,
    public judge: Judge,
  ) {
    this.aliasesOf = unguarded.aliasesOf;
  }

  scan(...range: Parameters<Table['scan']>): Scan<IndexLine> {
    return filterScan(this.unguarded.scan(...range), (line) => this.judge.decideLine(line) !== 'exclude');
  }
}

/** Holds one user to the access rules as they are at each moment. */
export class Guard {
  private constructor(
    private readonly sets: readonly RuleFiles[],
    private readonly user: string | undefined,
  ) {}

  /** The files that are given make one set, and each collection's another, so that neither can lift the other's rules. */
  static async open(
    options: AccessOptions & RemoteOptions,
    collections: readonly string[],
    runtime: Runtime,
  ): Promise<Guard> {
    const sets = collections.map(
      (manifest) => new RuleFiles([runtime.resolve(manifest, COLLECTION_RULES)], true, options, runtime),
    );
    const places = [options.rules ?? []].flat().map((file) => (file instanceof Blob ? file : runtime.toLocation(file)));
    if (places.length > 0) sets.push(new RuleFiles(places, false, options, runtime));
    const guard = new Guard(sets, options.user);
    await guard.judge();
    return guard;
  }

  /** The same rules, for another user. */
  for(user: string): Guard {
    return new Guard(this.sets, user);
  }

  /** The files of each set as they were read last. */
  get texts(): (readonly RuleText[])[] {
    return this.sets.map((files) => files.texts);
  }

  /** The rules as they are now, or `undefined` while there are none. It fails if they cannot be read. */
  judge(): Eager<Judge | undefined> {
    const coming = this.sets.map((files) => files.current());
    const isReady = !coming.some((set) => set instanceof Promise);
    return whenReady(isReady ? (coming as RuleSet[]) : Promise.all(coming.map(async (set) => set)), (sets) =>
      sets.every((set) => set.isEmpty) ? undefined : new Judge(sets, { user: this.user, now: Date.now() }),
    );
  }

  /** A table without the lines that are excluded. */
  wrap(table: Table): Table {
    // A query's planner learns about its table, so the same one is given for as long as the lines stay the same.
    let latest: JudgedTable | undefined;
    function judged(inner: Table, judge: Judge | undefined): Table {
      if (!judge) return inner;
      if (latest?.unguarded !== inner) latest = new JudgedTable(inner, judge);
      latest.judge = judge;
      return latest;
    }
    const pinned = (): Eager<Table> =>
      whenReady(this.judge(), (judge) => whenReady(table.pinned?.() ?? table, (inner) => judged(inner, judge)));
    const scan: Table['scan'] = (...range) => {
      let begun: Scan<IndexLine> | undefined;
      function begin(current: Table): Eager<IndexLine[] | undefined> {
        begun = current.scan(...range);
        return begun();
      }
      return () => (begun ? begun() : whenReady(pinned(), begin));
    };
    return { scan, pinned, unguarded: table };
  }

  /** Throws unless a capture's content may be read. */
  async admit({ url, urlkey = '', timestamp }: Guarded): Promise<void> {
    const access = (await this.judge())?.decide(url, urlkey, timestamp);
    if (access === 'block') throw new SurtkitError('blocked', `access to ${url} at ${timestamp} is blocked`);
    if (access === 'exclude') throw new SurtkitError('not-found', 'the capture is not in this archive');
  }
}
