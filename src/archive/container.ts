import { gzip } from '../compression/gzip.js';
import { openZstd } from '../compression/zstd.js';
import type { ByteString } from '../core/byte-string.js';
import { SurtkitError } from '../core/errors.js';
import type { Window } from '../core/window.js';
import { findRecord, isDamaged, type Framing } from './framing.js';
import { MemberFraming } from './member-framing.js';
import { PlainFraming } from './plain-framing.js';
import { SIGNATURE_SIZE, signatureOf, type Signature } from './signatures.js';
import { SkimFraming } from './skim-framing.js';
import { isSavedPage, openSavedPage } from './snapshot.js';

/** How a file holds its records. */
export type Container = 'warc' | 'arc' | 'gzip' | 'zstd' | 'snapshot';

const FRAMINGS: Record<Container, (window: Window, skims: boolean) => Framing | Promise<Framing>> = {
  gzip: (window, skims) => (skims ? new SkimFraming(window) : new MemberFraming(window, gzip)),
  zstd: async (window) => new MemberFraming(window, await openZstd(window)),
  warc: (window) => new PlainFraming(window, 'warc'),
  arc: (window) => new PlainFraming(window, 'arc'),
  snapshot: openSavedPage,
};

export const openFraming = async (window: Window, container: Container, skims = false): Promise<Framing> =>
  FRAMINGS[container](window, skims);

const SEARCH_STEP = 16 << 20;

/** Why a file with this signature cannot be read, if it cannot. */
function refusalOf(signature: Signature | undefined): string | undefined {
  if (signature === undefined || signature in FRAMINGS) return undefined;
  if (signature === 'zip')
    return 'a ZIP or WACZ cannot be read from a stream or inside another; save it to a file first';
  if (signature === 'tar') return 'a tar file is not supported; unpack it first';
  if (signature === 'html') {
    return 'an HTML page that does not say where and when it was saved; save it with SingleFile or freeze-dry';
  }
  return `${signature} compression is not supported; decompress the file first`;
}

/** The offset up to which a framing finds records, or 0 if it finds none. */
async function reachOfRecords(framing: Framing, from: number, limit: number): Promise<number> {
  let reach = 0;
  let at = await findRecord(framing, from, limit);
  while (at < Math.min(limit, framing.window.size)) {
    const span = await framing.check(at);
    at = await findRecord(framing, isDamaged(span) ? span.searchFrom : span.next, limit);
    // An uncompressed record counts only if another follows it, since it may be a stored block's content in a gzip
    // file.
    const isLinked = !isDamaged(span) && (framing.isCompressed || at === span.next || span.next > limit);
    // Any other still shows that something was found, as the least possible reach.
    reach = Math.max(reach, isLinked ? span.next : 1);
  }
  return reach;
}

/**
 * Detects the container of a file that starts in the middle of a record. That record may hold another archive, so the
 * container whose records reach farthest wins.
 */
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

/** The container of a file that starts with a readable record. */
async function containerOfFirstRecord(window: Window): Promise<Container | undefined> {
  for (const container of ['gzip', 'warc', 'arc'] as const) {
    const framing = await openFraming(window, container);
    if (await framing.peek(0)) return container;
  }
  return (await isSavedPage(window)) ? 'snapshot' : undefined;
}

/** The first decompressed bytes of a compressed file. */
async function innerStart(window: Window, signature: Signature | undefined): Promise<ByteString> {
  let inner = '';
  const codec = signature === 'zstd' ? await openZstd(window) : gzip;
  await codec.decode(window, 0, {
    room: 128,
    push(bytes, length) {
      inner += window.runtime.toText(bytes, 0, length);
      return inner.length >= SIGNATURE_SIZE;
    },
  });
  return inner;
}

const couldBeWarc = (start: ByteString): boolean => 'WARC/'.startsWith(start.trim().slice(0, 5));

/** Guesses the container of an archive that is empty or damaged throughout, so that it is not refused as no archive. */
function containerWithoutRecords(start: ByteString, inner: ByteString): Container | undefined {
  if (/^\0+$/.test(start) || couldBeWarc(start)) return 'warc';
  if (start.startsWith('filedesc:')) return 'arc';
  return '\x1f\x8b\x08'.startsWith(start.slice(0, 3)) && couldBeWarc(inner) ? 'gzip' : undefined;
}

/** Tells a file's container from its content, or throws why it cannot be read. */
export async function detectContainer(window: Window): Promise<Container> {
  const refuse = (reason: string): SurtkitError =>
    new SurtkitError('unsupported', reason, { file: window.source.name });
  const start = await window.text(0, SIGNATURE_SIZE);
  const ofFirstRecord = await containerOfFirstRecord(window);
  if (ofFirstRecord) return ofFirstRecord;

  const signature = signatureOf(start);
  const inner = await innerStart(window, signature);
  if (signature === 'zstd' && couldBeWarc(inner)) return 'zstd';
  const innerSignature = signatureOf(inner);
  if (innerSignature === 'gzip' || innerSignature === 'zstd')
    throw refuse('the file is compressed twice; decompress it once');
  const refusal = refusalOf(signature) ?? refusalOf(innerSignature);
  if (refusal) throw refuse(refusal);

  const container = (await searchForRecords(window)) ?? containerWithoutRecords(start, inner);
  if (container) return container;
  throw refuse('not a web archive: no WARC or ARC record was found in it');
}

/** The container of the record at an offset, told from its own first bytes so that nothing else has to be fetched. */
export async function containerAt(window: Window, offset: number): Promise<Container> {
  const signature = signatureOf(await window.text(offset, 32));
  if (signature === 'gzip' || signature === 'zstd' || signature === 'warc') return signature;
  return offset === 0 && (await isSavedPage(window)) ? 'snapshot' : 'arc';
}
