// What a count depends on. All workers of a server give the same names to the same state.
import { createHash } from 'node:crypto';
import { dirname, join } from 'node:path';
import { ownFilesIn } from '../../../collection/files.js';
import { parseRules, type RuleText } from '../../../lookup/access/rule.js';
import { nodeRuntime } from '../../../node/runtime.js';
import { isUrl } from '../../../source/location.js';
import type { Lease } from '../../catalog/live-index.js';

const MINUTE = 60_000;

/** The access rules that hold for a visitor. */
export interface RulesInForce {
  /** It is the same for all visitors who see the same captures, and empty if there are no rules. */
  readonly name: string;
  /** Whether a rule depends on a capture's age, so that it covers others as time passes. */
  readonly areAging: boolean;
}

interface RuleFileFacts {
  readonly digest: string;
  readonly users: ReadonlySet<string | undefined>;
  readonly areAging: boolean;
}

const factsOfFiles = new WeakMap<RuleText, RuleFileFacts>();

const digestOf = (text: string): string => createHash('sha256').update(text).digest('base64url');

function factsOf(file: RuleText): RuleFileFacts {
  let facts = factsOfFiles.get(file);
  if (facts) return facts;
  const rules = parseRules(file);
  facts = {
    digest: digestOf(file.text),
    users: new Set(rules.map(({ user }) => user)),
    areAging: rules.some(({ period }) => typeof period?.limit === 'object'),
  };
  factsOfFiles.set(file, facts);
  return facts;
}

export async function rulesInForce({ index: { guard } }: Lease, user: string | undefined): Promise<RulesInForce> {
  if (!guard || !(await guard.judge())) return { name: '', areAging: false };
  const files = guard.texts.flat().map(factsOf);
  const namedUser = files.some(({ users }) => users.has(user)) ? user : undefined;
  return {
    name: JSON.stringify([namedUser, files.map(({ digest }) => digest)]),
    areAging: files.some(({ areAging }) => areAging),
  };
}

/** Whether a file that has been opened so far is on another machine. Shards are opened only when they are read. */
export const hasRemoteFile = (lease: Lease): boolean =>
  lease.openedIndexes.some(({ files, manifests }) => files.some(isUrl) || manifests.some(isUrl));

function versionsOfCollection(manifest: string): string[] {
  if (isUrl(manifest)) return [];
  const folder = dirname(manifest);
  const files = [manifest, ...ownFilesIn(folder).map((name) => join(folder, name))];
  return files.map((file) => nodeRuntime.versionOf?.(file) ?? '');
}

/** It changes when the captures may have. Those of a remote index may have each minute, and aging rules' each hour. */
export function versionOf(lease: Lease, { areAging }: RulesInForce): string {
  const collections = lease.openedIndexes.flatMap(({ manifests }) => manifests).map(versionsOfCollection);
  const minute = Math.floor(Date.now() / MINUTE);
  const clock = [hasRemoteFile(lease) && minute, areAging && Math.floor(minute / 60)];
  return digestOf(JSON.stringify([lease.stamp, collections, clock]));
}
