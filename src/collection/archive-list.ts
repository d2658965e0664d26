// The file that lists the archives added to a collection: a header line, and then one line of JSON per archive.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { explainSystemError, SurtkitError } from '../core/errors.js';

const FIRST_LINE = '#surtkit archives 1';

export interface KnownArchive {
  /** The archive's name in the collection's index lines. */
  readonly filename: string;
  /** A URL, a path below the collection's folder, or else an absolute path. */
  readonly location: string;
  readonly size: number;
  /** In milliseconds since 1970, or 0 if a server does not say. */
  readonly modified: number;
}

export function readArchiveList(folder: string, name: string | undefined): KnownArchive[] {
  if (name === undefined) return [];
  const file = join(folder, name);
  try {
    const [first, ...lines] = readFileSync(file, 'utf8').trimEnd().split('\n');
    if (first !== FIRST_LINE) throw new SyntaxError();
    return lines.map((line) => JSON.parse(line) as KnownArchive);
  } catch (error) {
    if (error instanceof SyntaxError) throw new SurtkitError('unreadable', 'not a list of archives', { file });
    throw explainSystemError(error, 'unreadable', file);
  }
}

export const archiveListOf = (archives: readonly KnownArchive[]): Uint8Array =>
  Buffer.from([FIRST_LINE, ...archives.map((archive) => JSON.stringify(archive)), ''].join('\n'));
