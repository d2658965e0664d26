import { countBefore } from '../../core/bisection.js';
import type { IndexLine } from '../../cdx/line.js';
import { decodeUtf8 } from '../../core/byte-string.js';
import { surt } from '../../url/keys.js';
import { unsurt } from '../../url/spellings.js';
import { ANY_URL, EXACT, holdsAt, stricter, type Access, type AccessRule } from './rule.js';

/** The user who makes a request, and the time of it. */
export interface Asker {
  readonly user: string | undefined;
  readonly now: number;
}

/** The rules that share a key. */
interface RuleGroup {
  readonly key: string;
  readonly rules: AccessRule[];
  /** The group whose key is the longest prefix of this group's key. */
  wider?: RuleGroup;
}

/**
 * Splits a key into host, port and the rest. OutbackCDX puts the port after the `)`, so there it is part of the rest.
 */
const HOST_AND_REST = /^([^)]*?)(:\d+)?\)((?::\d+)?\/.*)$/s;

/** Translates a rule's key, which may be in any dialect, into the equivalent keys of the default dialect. */
function defaultSpellingsOf(ruleKey: string): string[] {
  const isExact = ruleKey.endsWith(EXACT);
  const key = isExact ? ruleKey.slice(0, -EXACT.length) : ruleKey;
  const parts = HOST_AND_REST.exec(key);
  if (!parts) return [ruleKey.toLowerCase()];
  const [, host, port = '', rest] = parts;
  const canonical = surt(`http://${unsurt(`${host})/`).slice(0, -1)}${port}${rest}`);
  // A prefix that has a query, or ends in half an escape or a dot segment, cannot be canonicalized like a whole URL.
  if (!isExact && /\?|%.?$|\/\.+$/.test(rest)) return [ruleKey.toLowerCase()];
  if (isExact) return [canonical + EXACT];
  return key.endsWith('/') && !canonical.endsWith('/') ? [`${canonical}/`, canonical + EXACT] : [canonical];
}

/** Ranks rules with the same key: a rule for a specific user counts most, and then one with a date condition. */
const rankOf = ({ user, period }: AccessRule): number => (user === undefined ? 0 : 2) + (period ? 1 : 0);

function accessIn({ rules }: RuleGroup, timestamp: string, { user, now }: Asker): Access | undefined {
  let best: AccessRule | undefined;
  for (const rule of rules) {
    if ((rule.user !== undefined && rule.user !== user) || !holdsAt(rule, timestamp, now)) continue;
    const lead = best ? rankOf(rule) - rankOf(best) : 1;
    if (lead > 0 || (lead === 0 && stricter(rule.access, best!.access) === rule.access)) best = rule;
  }
  return best?.access;
}

/** A set of access rules. Of those that apply to the user and the capture's time, the one with the longest key wins. */
export class RuleSet {
  readonly #groups = new Map<string, RuleGroup>();
  /** The groups of prefix rules, sorted by key. */
  readonly #prefixes: RuleGroup[];
  /** Caches the groups that matched the last URL, since a URL's captures are checked one after another. */
  #latest: { url: string; lineKey: string; ofUrl: RuleGroup[]; ofLineKey: RuleGroup[] } | undefined;

  constructor(rules: readonly AccessRule[]) {
    for (const rule of rules) this.#add(rule.key === ANY_URL ? '' : rule.key, rule);
    const statedKeys = new Set(this.#groups.keys());
    for (const rule of rules) {
      if (rule.access === 'allow' || rule.key === ANY_URL) continue;
      for (const key of defaultSpellingsOf(rule.key)) if (!statedKeys.has(key)) this.#add(key, rule);
    }
    const keys = [...this.#groups.keys()].filter((key) => !key.endsWith(EXACT));
    this.#prefixes = keys.sort().map((key) => this.#groups.get(key)!);
    let previous: RuleGroup | undefined;
    for (const group of this.#prefixes) {
      while (previous && !group.key.startsWith(previous.key)) previous = previous.wider;
      group.wider = previous;
      previous = group;
    }
  }

  #add(key: string, rule: AccessRule): void {
    const group = this.#groups.get(key) ?? { key, rules: [] };
    group.rules.push(rule);
    this.#groups.set(key, group);
  }

  get isEmpty(): boolean {
    return this.#groups.size === 0;
  }

  /** Returns the groups whose keys match `key`, the most specific first. */
  #covering(key: string): RuleGroup[] {
    const count = countBefore(this.#prefixes, (group) => group.key <= key);
    const exact = this.#groups.get(key + EXACT);
    const groups = exact ? [exact] : [];
    for (let group: RuleGroup | undefined = this.#prefixes[count - 1]; group; group = group.wider) {
      if (key.startsWith(group.key)) groups.push(group);
    }
    return groups;
  }

  /**
   * Decides by the URL's default key. Rules that match only `lineKey`, the key in the index, can only restrict further.
   */
  decide(url: string, lineKey: string, timestamp: string, asker: Asker): Access {
    if (this.#latest?.url !== url || this.#latest.lineKey !== lineKey) {
      const key = url === '' || url === '-' ? lineKey : surt(url);
      const ofUrl = this.#covering(key);
      const ofLineKey = key === lineKey ? [] : this.#covering(lineKey).filter((group) => !ofUrl.includes(group));
      this.#latest = { url, lineKey, ofUrl, ofLineKey };
    }
    const { ofUrl, ofLineKey } = this.#latest;
    return stricter(firstAccessIn(ofUrl, timestamp, asker), firstAccessIn(ofLineKey, timestamp, asker));
  }
}

function firstAccessIn(groups: readonly RuleGroup[], timestamp: string, asker: Asker): Access {
  for (const group of groups) {
    const access = accessIn(group, timestamp, asker);
    if (access) return access;
  }
  return 'allow';
}

/** Applies several rule sets for one user. The strictest decision wins. */
export class Judge {
  constructor(
    private readonly sets: readonly RuleSet[],
    private readonly asker: Asker,
  ) {}

  decide(url: string, key: string, timestamp: string): Access {
    let access: Access = 'allow';
    for (const set of this.sets) access = stricter(access, set.decide(url, key, timestamp, this.asker));
    return access;
  }

  decideLine(line: IndexLine): Access {
    return this.decide(line.field('url') ?? '', decodeUtf8(line.key), line.timestamp);
  }
}
