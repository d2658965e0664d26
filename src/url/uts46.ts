// The URL Standard maps international host names by UTS 46, whose tables are larger than all the lookup code. Few hosts
// need them, so they are either passed in by `provideUts46` or loaded on demand.
import { loadLate } from '../core/late-import.js';

type ToAscii = (domain: string, options: { checkBidi: boolean; checkJoiners: boolean }) => string | null;

class MissingTables extends Error {
  override readonly message = 'the tables of UTS 46 are not loaded';
}

let toAscii: ToAscii | undefined;

export function provideUts46(convert: ToAscii): void {
  toAscii = convert;
}

export function uts46ToAscii(domain: string): string | undefined {
  if (!toAscii) throw new MissingTables();
  return toAscii(domain, { checkBidi: true, checkJoiners: true }) ?? undefined;
}

export async function loadUts46(): Promise<void> {
  const { toASCII } = await loadLate(import('./uts46-tables.js'));
  provideUts46(toASCII);
}

/** Runs a function that makes keys. If it meets a host that needs the tables, they are loaded and it runs again. */
export function withUts46<Result>(makeKeys: () => Result): Result | Promise<Result> {
  try {
    return makeKeys();
  } catch (error) {
    if (!(error instanceof MissingTables)) throw error;
    const result = loadUts46().then(makeKeys);
    // A query that is never read must not end the program with an unhandled rejection.
    result.catch(() => undefined);
    return result;
  }
}
