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

/** The fields of a capture or record that access rules are matched against. */
export interface Guarded {
  readonly url: string;
  readonly urlkey?: string;
  readonly timestamp: string;
}

/** A view of an unchanging table that hides the lines that access rules exclude. */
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

/** Enforces access rules for one user, and follows changes to the rule files. */
export class Guard {
  private constructor(
    private readonly sets: readonly RuleFiles[],
    private readonly user: string | undefined,
  ) {}

  /**
   * The given files form one rule set, and each collection's file another, so that no set can lift another's
   * restrictions.
   */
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

  /** Returns a guard with the same rules for another user. */
  for(user: string): Guard {
    return new Guard(this.sets, user);
  }

  /** The text of each set's rule files, as last read. */
  get texts(): (readonly RuleText[])[] {
    return this.sets.map((files) => files.texts);
  }

  /** Returns a judge for the current rules, or `undefined` if there are none. It fails if they cannot be read. */
  judge(): Eager<Judge | undefined> {
    const coming = this.sets.map((files) => files.current());
    const isReady = !coming.some((set) => set instanceof Promise);
    return whenReady(isReady ? (coming as RuleSet[]) : Promise.all(coming.map(async (set) => set)), (sets) =>
      sets.every((set) => set.isEmpty) ? undefined : new Judge(sets, { user: this.user, now: Date.now() }),
    );
  }

  /** Wraps a table so that excluded lines are hidden. */
  wrap(table: Table): Table {
    // A planner caches facts about its table, so one wrapper is reused for as long as the inner table is the same.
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
