import { SurtkitError } from '../errors.js';
import { findHead, isFault, type Framing } from './framing.js';
import { gzip } from './gzip.js';
import { MemberFraming } from './member-framing.js';
import { PlainFraming } from './plain-framing.js';
import { HEADS_ONLY } from './record-parser.js';
import { SkimFraming } from './skim-framing.js';
import { readSnapshotHead, SnapshotFraming } from './snapshot.js';
import type { Window } from './window.js';
import { openZstd, startsZstd } from './zstd.js';

/** How a file holds its records. */
export type Container = 'warc' | 'arc' | 'gzip' | 'zstd' | 'snapshot';

const FRAMINGS: Record<Container, (window: Window, skims: boolean) => Framing | Promise<Framing>> = {
  gzip: (window, skims) => (skims ? new SkimFraming(window) : new MemberFraming(window, gzip)),
  zstd: async (window) => new MemberFraming(window, await openZstd(window)),
  warc: (window) => new PlainFraming(window, 'warc'),
  arc: (window) => new PlainFraming(window, 'arc'),
  snapshot: async (window) => new SnapshotFraming(window, await readSnapshotHead(window)),
};

export const openFraming = async (window: Window, container: Container, skims = false): Promise<Framing> =>
  FRAMINGS[container](window, skims);

const compressedBy = (name: string): string => `${name} compression is not supported; decompress the file first`;

const UNSUPPORTED: [RegExp, string][] = [
  [/^\x04"M\x18/, compressedBy('LZ4')],
  [/^BZh[1-9]1AY/, compressedBy('bzip2')],
  [/^\xfd7zXZ/, compressedBy('xz')],
  [/^7z\xbc\xaf/, compressedBy('7-Zip')],
  [/^Rar!/, compressedBy('RAR')],
  [/^\x1f\x9d/, compressedBy('LZW')],
  [/^PK\x03\x04/, 'a ZIP or WACZ cannot be read from a stream or inside another; save it to a file first'],
  [/^[^]{257}ustar[\0 ]/, 'a tar file is not supported; unpack it first'],
];

const SEARCH_STEP = 1 << 20;

/** A gzip member may hold its record verbatim, but then its own last bytes come before the next record. */
async function leadsToRecord(framing: Framing, offset: number): Promise<boolean> {
  const reading = await framing.read(offset, HEADS_ONLY);
  return !isFault(reading) && (reading.next >= framing.window.size || (await framing.peek(reading.next)) !== undefined);
}

/** The container of the first readable head, wherever it is: a file may start in the middle of a record. */
async function searchForRecords(window: Window): Promise<Container | undefined> {
  for (let from = 0; from < window.size; from += SEARCH_STEP) {
    let limit = from + SEARCH_STEP;
    let found: Container | undefined;
    for (const container of ['gzip', 'zstd', 'warc', 'arc'] as const) {
      const framing = await openFraming(window, container);
      const offset = await findHead(framing, from, limit);
      if (offset < Math.min(limit, window.size) && (!found || (await leadsToRecord(framing, offset))))
        [found, limit] = [container, offset];
    }
    if (found) return found;
  }
  return undefined;
}

async function announcedContainer(window: Window): Promise<Container | undefined> {
  for (const container of ['gzip', 'warc', 'arc'] as const) {
    if (await (await openFraming(window, container)).peek(0)) return container;
  }
  return (await readSnapshotHead(window)) && 'snapshot';
}

/** Whether the file is compressed with `container`, and what it starts with could not begin a WARC. */
async function isForeign(window: Window, container: 'gzip' | 'zstd'): Promise<boolean> {
  if (window.earliest > 0) return false;
  let start = '';
  const push = (bytes: Buffer, length: number): boolean => (start = bytes.toString('latin1', 0, length).trim()) !== '';
  await (container === 'gzip' ? gzip : await openZstd(window)).decode(window, 0, { push, room: 128 });
  return start !== '' && !start.startsWith('WARC/') && !'WARC/'.startsWith(start);
}

/** Tells a file's container from its content, or says why it cannot be indexed. */
export async function detectContainer(window: Window): Promise<Container> {
  const refuse = (reason: string): SurtkitError =>
    new SurtkitError('unsupported', reason, { file: window.source.name });
  const start = (await window.view(0, 512)).toString('latin1');
  const isZstd = startsZstd(start);
  if (isZstd && !(await isForeign(window, 'zstd'))) return 'zstd';
  const announced = await announcedContainer(window);
  if (announced) return announced;
  const unsupported = UNSUPPORTED.find(([magic]) => magic.test(start))?.[1];
  if (unsupported) throw refuse(unsupported);
  const found = await searchForRecords(window);
  if (found) return found;

  // No record is left. An archive that is empty or damaged from its first bytes on is still an archive.
  if (/^(?:\0+$|WARC\/)/.test(start) || 'WARC/'.startsWith(start.trim())) return 'warc';
  if (start.startsWith('filedesc:')) return 'arc';
  if ('\x1f\x8b\x08'.startsWith(start.slice(0, 3)) && !(await isForeign(window, 'gzip'))) return 'gzip';
  if (/^\W*(?:!doctype )?html/i.test(start)) {
    throw refuse('an HTML page that does not say where and when it was saved; save it with SingleFile or freeze-dry');
  }
  throw refuse('not a web archive: no WARC or ARC record was found in it');
}
