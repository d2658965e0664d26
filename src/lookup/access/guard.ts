import type { IndexLine } from '../../cdx/line.js';
import { whenReady } from '../../core/byte-source.js';
import { SurtkitError } from '../../core/errors.js';
import type { RemoteOptions } from '../../core/remote-options.js';
import type { Runtime } from '../../core/runtime.js';
import { asFolder } from '../../source/location.js';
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
      (folder) => new RuleFiles([runtime.resolve(asFolder(folder), COLLECTION_RULES)], true, options, runtime),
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
    const scan: Table['scan'] = (...range) => {
      let judged: Scan<IndexLine> | undefined;
      const begin = (judge: Judge | undefined): Eager<IndexLine[] | undefined> => {
        const all = table.scan(...range);
        judged = judge ? filterScan(all, (line) => judge.decideLine(line) !== 'exclude') : all;
        return judged();
      };
      return () => (judged ? judged() : whenReady(this.judge(), begin));
    };
    return { scan, unguarded: table };
  }

  /** Throws unless a capture's content may be read. */
  async admit({ url, urlkey = '', timestamp }: Guarded): Promise<void> {
    const access = (await this.judge())?.decide(url, urlkey, timestamp);
    if (access === 'block') throw new SurtkitError('blocked', `access to ${url} at ${timestamp} is blocked`);
    if (access === 'exclude') throw new SurtkitError('not-found', 'the capture is not in this archive');
  }
}
