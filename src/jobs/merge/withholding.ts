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

/** The rules for a merge. Without `options.rules` a merge is maintenance, and ignores its collections' rules too. */
export async function withholdingOf(
  options: AccessOptions & RemoteOptions,
  collections: readonly string[],
): Promise<Withholding | undefined> {
  const guard = await guardOf(options, options.rules === undefined ? [] : collections, nodeRuntime);
  return guard && { id: crypto.randomUUID(), sets: guard.texts, user: options.user, now: Date.now() };
}

/** The parsed rules of the latest merge, so that a thread parses them only once for all chunks. */
let latest: { readonly id: string; readonly judge: Judge } | undefined;

/** Makes a test of whether to leave a line out. Blocked lines go too, since an index file cannot enforce a block. */
export function withholdingTest(withholding: Withholding): (line: IndexLine) => boolean {
  const { id, sets } = withholding;
  if (latest?.id !== id) {
    const parsed = sets.map((texts) => new RuleSet(texts.flatMap(parseRules)));
    latest = { id, judge: new Judge(parsed, withholding) };
  }
  const { judge } = latest;
  return (line) => judge.decideLine(line) !== 'allow';
}
