import { SurtkitError } from '../core/errors.js';
import { findHead, isFault, type Framing } from './framing.js';
import { gzip } from '../compression/gzip.js';
import { MemberFraming } from './member-framing.js';
import { PlainFraming } from './plain-framing.js';
import { HEADS_ONLY } from './record-parser.js';
import { SkimFraming } from './skim-framing.js';
import { readSnapshotHead, SnapshotFraming } from './snapshot.js';
import type { Window } from '../core/window.js';
import { openZstd, startsZstd } from '../compression/zstd.js';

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
  [
    /^\W*(?:doctype )?html\b/i,
    'an HTML page that does not say where and when it was saved; save it with SingleFile or freeze-dry',
  ],
];

const START = 512;
const GZIP_START = gzip.magic.toString('latin1');
const SEARCH_STEP = 16 << 20;

/** How far the records of a container reach. One that nothing follows may just lie verbatim in a gzip member. */
async function reachOfRecords(framing: Framing, from: number, limit: number): Promise<number> {
  let reach = 0;
  for (let at = await findHead(framing, from, limit); at < Math.min(limit, framing.window.size);) {
    const reading = await framing.read(at, HEADS_ONLY);
    at = await findHead(framing, isFault(reading) ? reading.searchFrom : reading.next, limit);
    const isLinked =
      !isFault(reading) && (framing instanceof MemberFraming || at === reading.next || reading.next > limit);
    reach = Math.max(reach, isLinked ? reading.next : 1);
  }
  return reach;
}

/** A file may start in the middle of a record, even of one that holds another archive. Its own records reach farthest. */
async function searchForRecords(window: Window): Promise<Container | undefined> {
  for (let from = 0; from < window.size; from += SEARCH_STEP) {
    let best: { container?: Container; reach: number } = { reach: 0 };
    for (const container of ['gzip', 'zstd', 'warc', 'arc'] as const) {
      const reach = await reachOfRecords(await openFraming(window, container), from, from + SEARCH_STEP);
      if (reach > best.reach) best = { container, reach };
    }
    if (best.container) return best.container;
  }
  return undefined;
}

async function announcedContainer(window: Window): Promise<Container | undefined> {
  for (const container of ['gzip', 'warc', 'arc'] as const) {
    if (await (await openFraming(window, container)).peek(0)) return container;
  }
  return (await readSnapshotHead(window)) && 'snapshot';
}

/** The first bytes that a compressed file holds. */
async function innerStart(window: Window, start: string): Promise<string> {
  let inner = '';
  const push = (bytes: Buffer, length: number): boolean =>
    (inner += bytes.toString('latin1', 0, length)).length >= START;
  await (startsZstd(start) ? await openZstd(window) : gzip).decode(window, 0, { push, room: 128 });
  return inner;
}

const couldBeWarc = (start: string): boolean => 'WARC/'.startsWith(start.trim().slice(0, 5));

/** Tells a file's container from its content, or says why it cannot be indexed. */
export async function detectContainer(window: Window): Promise<Container> {
  const refuse = (reason: string): SurtkitError =>
    new SurtkitError('unsupported', reason, { file: window.source.name });
  const start = (await window.view(0, START)).toString('latin1');
  const announced = await announcedContainer(window);
  if (announced) return announced;
  const inner = await innerStart(window, start);
  if (startsZstd(start) && couldBeWarc(inner)) return 'zstd';
  if (inner.startsWith(GZIP_START) || startsZstd(inner))
    throw refuse('the file is compressed twice; decompress it once');
  const unsupported = UNSUPPORTED.find(([magic]) => magic.test(start) || magic.test(inner))?.[1];
  if (unsupported) throw refuse(unsupported);
  const found = await searchForRecords(window);
  if (found) return found;

  // No record is left. An archive that is empty or damaged from its first bytes on is still an archive.
  if (/^\0+$/.test(start) || couldBeWarc(start)) return 'warc';
  if (start.startsWith('filedesc:')) return 'arc';
  if (GZIP_START.startsWith(start.slice(0, 3)) && couldBeWarc(inner)) return 'gzip';
  throw refuse('not a web archive: no WARC or ARC record was found in it');
}
