// Rebuilds a WARC response record from a memento, as nearly as a server's changes to it can be undone.
import { readDigest, spellsHash } from '../../archive/stated-digest.js';
import { newRecord, warcDateOf } from '../../archive/writer.js';
import type { Capture } from '../../cdx/capture.js';
import { hasEmptyDigest } from '../../cdx/empty-digest.js';
import { toBytes } from '../../core/byte-string.js';
import { collectBytes } from '../../core/bytes.js';
import { toBase32 } from '../../core/digest.js';
import type { HashName, Runtime } from '../../core/runtime.js';
import { toDate } from '../../core/timestamp.js';
import { escapeBlanks } from '../../url/percent.js';
import type { MementoReply, ServerAnswer } from './connection.js';
import { isRevisit } from '../originals.js';

const RENAMED = 'x-archive-orig-';
/** Servers pass these on under their own names, if they have not had to change them. */
const PASSED_ON = ['content-type', 'content-language', 'content-disposition', 'content-range', 'location'];
const OF_TRANSFER = ['content-length', 'content-encoding', 'transfer-encoding'];
/** Matches the start of a `Location` that a server has led back into its archive. */
const IN_ARCHIVE = /^(?:(?:https?:)?\/\/[^/]+)?(?:\/[^/?]+)*?\/\d{14,17}id_\/(?=[a-z][a-z\d+.-]*:)/i;

/** The archived headers under their own names. Those of the transfer are left out, since they describe other bytes. */
function archivedFields(reply: MementoReply): [string, string][] {
  const renamed = [...reply.headerNames()].filter((name) => name.startsWith(RENAMED));
  const names = new Set([...renamed.map((name) => name.slice(RENAMED.length)), ...PASSED_ON]);
  const fields: [string, string][] = [];
  for (const name of names) {
    const value = reply.header(RENAMED + name) ?? reply.header(name)?.replace(IN_ARCHIVE, '');
    const capitalized = name.replace(/\b[a-z]/g, (letter) => letter.toUpperCase());
    if (value !== undefined && !OF_TRANSFER.includes(name)) fields.push([capitalized, value]);
  }
  return fields;
}

function httpHeadOf({ reply, body }: ServerAnswer): Uint8Array {
  const fields = archivedFields(reply);
  const coding = reply.coding === 'kept' ? reply.header('content-encoding') : undefined;
  if (coding !== undefined) fields.push(['Content-Encoding', coding]);
  fields.push(['Content-Length', String(body.length)]);
  const lines = fields.map(([name, value]) => `${name}: ${value}\r\n`);
  return toBytes(`HTTP/1.1 ${reply.archivedStatus} \r\n${lines.join('')}\r\n`);
}

function hashOf(body: Uint8Array, algorithm: HashName, runtime: Runtime): Uint8Array {
  const hasher = runtime.createHasher(algorithm);
  hasher.update(body);
  return hasher.digest();
}

/** The digest of a capture's payload, with its label. Classic CDX leaves out that of SHA-1. */
function listedDigestOf(capture: Capture): string | undefined {
  // The empty digest of a revisit is that of a "not modified" reply, and not of the page.
  if (isRevisit(capture) && hasEmptyDigest(capture)) return undefined;
  return capture.digest?.replace(/^(?=[A-Z2-7]{32}$)/, 'sha1:');
}

/** Whether a payload has a capture's digest, or `undefined` if the capture has none that can be checked. */
export function hasDigestOf(capture: Capture, body: Uint8Array, runtime: Runtime): boolean | undefined {
  const digest = readDigest('payload', listedDigestOf(capture));
  return digest && spellsHash(digest.text, hashOf(body, digest.algorithm, runtime));
}

/** Whether the payload may differ from the stored one by its chunk framing or its content coding. */
function mayBeRecoded(reply: MementoReply): boolean {
  const coding = reply.header('content-encoding');
  const archivedCoding = reply.header(`${RENAMED}content-encoding`) ?? coding;
  return (
    reply.coding !== 'kept' || archivedCoding !== coding || reply.header(`${RENAMED}transfer-encoding`) !== undefined
  );
}

/**
 * Makes the record. Where the payload should be as it was stored, the record states the listed digest, so that whatever
 * checks records reports a payload that differs.
 */
export function rebuildRecord(capture: Capture, answer: ServerAnswer, runtime: Runtime): Promise<Uint8Array> {
  const { reply, body } = answer;
  const listed = mayBeRecoded(reply) ? undefined : readDigest('payload', listedDigestOf(capture));
  const head = httpHeadOf(answer);
  const fields = {
    'WARC-Type': 'response',
    'WARC-Target-URI': escapeBlanks(capture.url),
    'WARC-Date': warcDateOf(toDate(capture.timestamp)),
    'WARC-Source-URI': reply.url.href,
    'WARC-Creation-Date': warcDateOf(new Date()),
    'WARC-Payload-Digest': listed?.text ?? `sha1:${toBase32(hashOf(body, 'sha1', runtime))}`,
    'Content-Type': 'application/http; msgtype=response',
  };
  return collectBytes(newRecord(fields, [head, body], head.length + body.length), Infinity, capture.url);
}
