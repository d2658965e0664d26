import { SurtkitError } from '../errors.js';
import { findHead, type Framing } from './framing.js';
import { gzip } from './gzip.js';
import { MemberFraming } from './member-framing.js';
import { PlainFraming } from './plain-framing.js';
import type { Window } from './window.js';

/** How a file holds its records. */
export type Container = 'warc' | 'arc' | 'gzip';

const FRAMINGS: Record<Container, (window: Window) => Framing | Promise<Framing>> = {
  gzip: (window) => new MemberFraming(window, gzip),
  warc: (window) => new PlainFraming(window, 'warc'),
  arc: (window) => new PlainFraming(window, 'arc'),
};

export const openFraming = async (window: Window, container: Container): Promise<Framing> =>
  FRAMINGS[container](window);

const UNSUPPORTED: [RegExp, string][] = [
  [/^\x04"M\x18/, 'LZ4'],
  [/^BZh[1-9]1AY/, 'bzip2'],
  [/^\xfd7zXZ/, 'xz'],
  [/^7z\xbc\xaf/, '7-Zip'],
  [/^Rar!/, 'RAR'],
  [/^\x1f\x9d/, 'compress'],
];

const SEARCH_STEP = 1 << 20;

/** The container of the first readable head, wherever it is: a file may start in the middle of a record. */
async function searchForRecords(window: Window): Promise<Container | undefined> {
  for (let from = 0; from < window.size; from += SEARCH_STEP) {
    let limit = from + SEARCH_STEP;
    let found: Container | undefined;
    for (const container of ['gzip', 'warc', 'arc'] as const) {
      const offset = await findHead(await openFraming(window, container), from, limit);
      if (offset < Math.min(limit, window.size)) [found, limit] = [container, offset];
    }
    if (found) return found;
  }
  return undefined;
}

/** The container that a file's first bytes announce, if they begin a record. */
export async function announcedContainer(window: Window): Promise<Container | undefined> {
  for (const container of ['gzip', 'warc', 'arc'] as const) {
    if (await (await openFraming(window, container)).peek(0)) return container;
  }
  return undefined;
}

/** Tells a file's container from its content, or says why it cannot be indexed. */
export async function detectContainer(window: Window): Promise<Container> {
  const refuse = (reason: string): SurtkitError =>
    new SurtkitError('unsupported', reason, { file: window.source.name });
  const start = (await window.view(0, 16)).toString('latin1');
  const compression = UNSUPPORTED.find(([magic]) => magic.test(start))?.[1];
  if (compression) throw refuse(`${compression} compression is not supported; decompress the file first`);
  const container = (await announcedContainer(window)) ?? (await searchForRecords(window));
  if (container) return container;

  // No record is left. An archive that is empty or damaged from its first bytes on is still an archive.
  if (/^(?:\0+$|WARC\/)/.test(start) || 'WARC/'.startsWith(start.trim())) return 'warc';
  if (start.startsWith('filedesc:')) return 'arc';
  if ('\x1f\x8b\x08'.startsWith(start.slice(0, 3)) && !(await isForeignGzip(window))) return 'gzip';
  throw refuse('not a web archive: no WARC or ARC record was found in it');
}

async function isForeignGzip(window: Window): Promise<boolean> {
  let start = '';
  const push = (bytes: Buffer, length: number): boolean => (start = bytes.toString('latin1', 0, length).trim()) !== '';
  if (window.earliest === 0) await gzip.decode(window, 0, { push, isPeeking: true });
  return start !== '' && !start.startsWith('WARC/') && !'WARC/'.startsWith(start);
}
