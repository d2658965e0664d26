import { SurtkitError } from '../../core/errors.js';

/** Takes a document in pieces of units (see units.ts), and returns the output that later input cannot change. */
export interface Rewriter {
  write(units: string): string;
  end(): string;
}

/** A tag or a CSS declaration is rewritten whole, and this bounds the memory that one can take. */
const MAX_HELD = 64 << 20;

export function requireHoldable(held: string): void {
  if (held.length <= MAX_HELD) return;
  throw new SurtkitError('too-large', 'the page has a tag or CSS declaration above the limit of 64 MiB');
}
