import type { IndexLine } from '../../cdx/line.js';
import type { RemoteOptions } from '../../core/remote-options.js';
import { guardOf, type AccessOptions } from '../../lookup/access/options.js';
import { Judge, RuleSet, type Asker } from '../../lookup/access/rule-set.js';
import { parseRules, type RuleText } from '../../lookup/access/rule.js';
import { nodeRuntime } from '../../node/runtime.js';

/** The access rules of one merge, as they were when it began, in a form that can cross to a thread. */
export interface Withholding extends Asker {
  readonly id: string;
  readonly sets: readonly (readonly RuleText[])[];
}

/** A merge that is given no rules is upkeep, and ignores those of its collections. */
export async function withholdingOf(
  options: AccessOptions & RemoteOptions,
  collections: readonly string[],
): Promise<Withholding | undefined> {
  const guard = await guardOf(options, options.rules === undefined ? [] : collections, nodeRuntime);
  return guard && { id: crypto.randomUUID(), sets: guard.texts, user: options.user, now: Date.now() };
}

/** A thread parses the rules once for all the chunks of a merge. */
let latest: { readonly id: string; readonly judge: Judge } | undefined;

/** A published index cannot refuse content, so it lacks what is blocked as well as what is excluded. */
export function withholdingTest(withholding: Withholding): (line: IndexLine) => boolean {
  const { id, sets } = withholding;
  if (latest?.id !== id) {
    const parsed = sets.map((texts) => new RuleSet(texts.flatMap(parseRules)));
    latest = { id, judge: new Judge(parsed, withholding) };
  }
  const { judge } = latest;
  return (line) => judge.decideLine(line) !== 'allow';
}
