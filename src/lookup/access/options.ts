// This is the only access-control module that is always loaded. The others are loaded only if there can be rules.
import { SurtkitError } from '../../core/errors.js';
import { loadLate } from '../../core/late-import.js';
import { isText, TEXT, type OptionTable } from '../../core/options.js';
import type { RemoteOptions } from '../../core/remote-options.js';
import type { Runtime } from '../../core/runtime.js';
import type { Guard } from './guard.js';

/** Options that select the access rules and the user. */
export interface AccessOptions {
  /** Files of access rules in pywb's `.aclj` format. They are read again when they change. */
  readonly rules?: string | URL | Blob | readonly (string | URL | Blob)[];
  /** Apply the rules that name this user too. Default: only those that name none. */
  readonly user?: string;
}

const isRuleFile = (value: unknown): boolean => isText(value) || value instanceof URL || value instanceof Blob;

export const ACCESS_OPTIONS: OptionTable<AccessOptions> = {
  rules: {
    description: 'a path, a URL, a Blob or an array of those',
    accepts: (value) => [value].flat().every(isRuleFile),
  },
  user: TEXT,
};

/**
 * Loads the access rules from the options and from each collection's folder. Returns `undefined` if there is neither.
 */
export async function guardOf(
  options: AccessOptions & RemoteOptions,
  collections: readonly string[],
  runtime: Runtime,
): Promise<Guard | undefined> {
  if (options.rules !== undefined || collections.length > 0) {
    const { Guard } = await loadLate(import('./guard.js'));
    return Guard.open(options, collections, runtime);
  }
  if (options.user === undefined) return undefined;
  throw new SurtkitError('bad-option', 'a user was given, but no access rules', { option: 'rules' });
}
