// Fetches a capture as an `id_` memento, which is the archived response without rewriting.
import type { Capture } from '../../cdx/capture.js';
import { SurtkitError } from '../../core/errors.js';
import { parseDate } from '../../core/timestamp.js';
import { surt } from '../../url/keys.js';
import { isRevisit } from '../originals.js';
import { WAYBACK_PATH } from './cdx-client.js';
import type { MementoReply, ServerAnswer, ServerConnection } from './connection.js';
import { parseLinks } from './links.js';

/** Lists the paths below which a server may keep its mementos. `named` is the one that the user gave after a blank. */
export function replayPathsOf({ pathname }: URL, named: string | undefined): string[] {
  const path = pathname.replace(/\/$/, '');
  if (named !== undefined) return [path.replace(/\/[^/]*$/, '') + named.replace(/\/$/, '')];
  if (WAYBACK_PATH.test(path)) return [path.replace(WAYBACK_PATH, '/web')];
  // Common Crawl's indexes have such names, and no mementos.
  if (path.endsWith('-index')) return [];
  const collection = path.replace(/[/-]cdx$/, '');
  return [collection, `${collection}/web`];
}

/** Says how a memento differs from the capture that was asked for. A server gives the nearest one that it has. */
function differenceOf(reply: MementoReply, capture: Capture): string | undefined {
  const time = parseDate(reply.header('memento-datetime') ?? '');
  if (!time?.startsWith(capture.timestamp.slice(0, 14))) return `that of ${time ?? 'an unknown time'}`;
  const originals = (parseLinks(reply.header('link') ?? '') ?? []).filter((link) =>
    link.relations.includes('original'),
  );
  if (originals.length > 0 && !originals.some(({ target }) => surt(target) === surt(capture.url)))
    return `one of ${originals[0].target}`;
  // A server may give a "not modified" revisit, or a range that is the whole file, as a 200.
  const isExact = capture.status !== undefined && capture.status !== 206 && !isRevisit(capture);
  return isExact && reply.archivedStatus !== capture.status ? `one with the status ${reply.archivedStatus}` : undefined;
}

export class MementoClient {
  /** The paths to try. Only the one that has given a memento is kept. */
  #paths: readonly string[];

  constructor(
    private readonly connection: ServerConnection,
    paths: readonly string[],
  ) {
    this.#paths = paths;
  }

  /** An error that concerns this capture alone. */
  fault({ url, timestamp }: Capture, cause: string): SurtkitError {
    return new SurtkitError('damaged', `${url} at ${timestamp}: ${cause}`, { file: this.connection.name });
  }

  /** Returns the memento of exactly this capture, or throws. */
  async fetch(capture: Capture): Promise<ServerAnswer> {
    const { connection } = this;
    const paths = this.#paths;
    for (const path of paths) {
      const answer = await connection.memento(connection.addressOf(`${path}/${capture.timestamp}id_/`, capture.url));
      const { status, archivedStatus } = answer.reply;
      if (status === 403 || status === 451) {
        const reason = `the server refuses ${capture.url} at ${capture.timestamp} (${status})`;
        throw new SurtkitError('blocked', reason, { file: connection.name });
      }
      if (archivedStatus === undefined) continue;
      this.#paths = [path];
      const difference = differenceOf(answer.reply, capture);
      if (difference !== undefined) throw this.fault(capture, `the server gives another capture, ${difference}`);
      return answer;
    }
    if (paths.length === 1) throw this.fault(capture, 'the server lists the capture, but gives no memento of it');
    const reason = `the server gives no memento of ${capture.url}, so say where its archives are`;
    throw new SurtkitError('not-found', reason, { file: connection.name, option: 'archives' });
  }
}
