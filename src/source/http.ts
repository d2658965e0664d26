import type { ByteSource } from '../core/byte-source.js';
import { SurtkitError, type ErrorCode } from '../core/errors.js';
import type { HttpClient, HttpRequest, Resource } from '../http/client.js';
import { TransientFailure } from '../http/retry.js';
import { isEncoded, type HttpReply } from '../http/transport.js';

/** The result of one range request. */
interface Transfer {
  readonly received: number;
  /** The size of the whole object, if the reply gives it. */
  readonly size: number | undefined;
  /** The ETag, or else the time of the last change. */
  readonly validator: string;
}

const IGNORES_RANGE = 'the server ignores Range requests; download the file first';
const DECODED =
  'the server sends it with a Content-Encoding that keeps its stored bytes from being read; ' +
  'serve it without that header, or download it first';
const UNKNOWN_SIZE =
  'the server does not say how large the file is; it must give the size in Content-Range, ' +
  'and to a browser list that header in Access-Control-Expose-Headers';

const toNumber = (text: string | undefined): number | undefined =>
  /^\d+$/.test(text ?? '') ? Number(text) : undefined;

/** The byte range that a reply announces. A number is `undefined` if its header is missing or hidden by CORS. */
interface ContentRange {
  readonly first: number | undefined;
  /** The number of bytes in the body. */
  readonly span: number | undefined;
  readonly total: number | undefined;
}

function contentRangeOf(reply: HttpReply): ContentRange {
  const match = /^bytes[ =](?:(\d+)-(\d+)|\*)\/(\d+|\*)$/i.exec(reply.header('content-range') ?? '') ?? [];
  const [first, last, total] = [1, 2, 3].map((group) => toNumber(match[group]));
  const span = first === undefined || last === undefined ? toNumber(reply.header('content-length')) : last - first + 1;
  return { first, span, total };
}

/**
 * Whether a body is surely the file's own bytes. An encoded one without Content-Length may have been compressed on the
 * fly.
 */
const holdsStoredBytes = (reply: HttpReply): boolean =>
  reply.coding === 'kept' && (!isEncoded(reply) || reply.header('content-length') !== undefined);

const rangeRequest = (offset: number, length: number): HttpRequest => ({
  headers: { range: `bytes=${offset}-${offset + length - 1}` },
  accepts: (status) => status === 200 || status === 206 || status === 416,
  offset,
});

/** Returns the ETag, or else Last-Modified. `W/` is dropped, since a cache may weaken the ETag of unchanged bytes. */
const validatorOf = (reply: HttpReply): string =>
  reply.header('etag')?.replace(/^W\//, '') ?? reply.header('last-modified') ?? '';

/** A remote file, read with Range requests. An interrupted transfer resumes where it stopped. */
export class HttpSource implements ByteSource {
  readonly remote = true;
  readonly name: string;
  /** The size is infinite until the first read. */
  size = Infinity;
  /** The size and validator from the first read, which reveal whether the file is replaced later. */
  version: string | undefined;
  /** The time of the last change. It is set by the first read, if the server gives it. */
  modified: number | undefined;
  readonly #resource: Resource;
  readonly #client: HttpClient;

  constructor(resource: Resource, client: HttpClient) {
    this.name = resource.name;
    this.#resource = resource;
    this.#client = client;
  }

  #error(code: ErrorCode, reason: string, offset?: number): SurtkitError {
    return new SurtkitError(code, reason, { file: this.name, offset });
  }

  async read(offset: number, length: number): Promise<Uint8Array> {
    const bytes = new Uint8Array(Math.max(0, Math.min(length, this.size - offset)));
    let filled = 0;
    while (filled < Math.min(bytes.length, this.size - offset)) {
      const start = offset + filled;
      const room = bytes.subarray(filled);
      const transfer = await this.#transfer(start, room);
      const size = transfer.size ?? (await this.#findSize(transfer, start, room.length));
      const version = `${size} ${transfer.validator}`;
      // A 416 reply has no validator, so only its size can show that the file has changed.
      if (transfer.received > 0 || size === 0) this.version ??= version;
      const isChanged = transfer.received > 0 ? version !== this.version : this.size !== Infinity && size !== this.size;
      if (isChanged) throw this.#error('changed', 'the object changed while it was in use', start);
      if (transfer.received === 0 && size > start) {
        throw this.#error('unreadable', 'the server refuses a range that lies within the file', start);
      }
      this.size = size;
      filled += transfer.received;
    }
    return bytes.subarray(0, filled);
  }

  /** Makes one range request into `room`. It receives no bytes only if the server says that `start` is past the end. */
  #transfer(start: number, room: Uint8Array): Promise<Transfer> {
    return this.#client.request(this.#resource, rangeRequest(start, room.length), async (reply) => {
      const validator = validatorOf(reply);
      this.modified ??= Date.parse(reply.header('last-modified') ?? '') || undefined;
      const range = contentRangeOf(reply);
      if (reply.status === 416) return { received: 0, size: range.total, validator };
      if (reply.coding === 'undone') throw this.#error('unsupported', DECODED);

      const isWhole = reply.status === 200 && range.first === undefined;
      const { first = start, span, total } = range;
      const isInPlace = isWhole ? start === 0 && span !== undefined : first === start;
      if (!isInPlace) throw this.#error('unsupported', IGNORES_RANGE);
      this.#checkSpan(reply, range, start, room.length);
      const received = await this.#receive(reply, room, span);
      if (received === 0 && !isWhole) throw new TransientFailure('the server sent no data');
      return { received, size: isWhole ? span : total, validator };
    });
  }

  /** Throws unless the announced body fits the request, the file and the reply's own Content-Length. */
  #checkSpan(reply: HttpReply, { span = 0, total = Infinity }: ContentRange, start: number, asked: number): void {
    if (span > asked) throw this.#error('unsupported', IGNORES_RANGE);
    if (start + span > total) {
      throw this.#error('unreadable', "the server's Content-Range ends beyond the size that it gives", start);
    }
    const contentLength = toNumber(reply.header('content-length'));
    if (contentLength !== undefined && contentLength !== span) {
      const reason = isEncoded(reply) ? DECODED : "the server's Content-Length and Content-Range disagree";
      throw this.#error('unsupported', reason);
    }
  }

  /**
   * Copies a body of `span` bytes into `room`. A partial body is accepted only if it is surely the file's own bytes.
   */
  async #receive(reply: HttpReply, room: Uint8Array, span: number | undefined): Promise<number> {
    const isStored = holdsStoredBytes(reply);
    let received = 0;
    try {
      for await (const piece of reply.body) {
        if (received + piece.length > (span ?? room.length)) {
          throw this.#error('unsupported', isStored ? 'the server sent more bytes than it announced' : DECODED);
        }
        room.set(piece, received);
        received += piece.length;
      }
    } catch (error) {
      if (error instanceof TransientFailure && isStored && received > 0) return received;
      throw error;
    }
    if (received === span || (isStored && received > 0)) return received;
    if (isStored) throw new TransientFailure('the server sent no data');
    // CORS may hide both Content-Range and Content-Length. The caller then checks the length against the file's size.
    if (span === undefined && !isEncoded(reply)) return received;
    throw this.#error('unsupported', DECODED);
  }

  /** Finds the file's size when a reply omits it, as when CORS hides Content-Range from a browser. */
  async #findSize({ received }: Transfer, start: number, asked: number): Promise<number> {
    if (this.size !== Infinity && received > 0) return this.size;
    if (this.size !== Infinity) throw this.#error('changed', 'the object changed while it was in use', start);
    if (received === 0 && start === 0) return 0;
    if (received > 0 && received < asked && (await this.#endsAt(start + received))) return start + received;
    // A Range header stops a browser from accepting compression, so Content-Length is the size of the file itself.
    const head: HttpRequest = { method: 'HEAD', headers: { range: 'bytes=0-' } };
    const claimed = await this.#client
      .request(this.#resource, head, async (reply) => toNumber(reply.header('content-length')))
      .catch((error: unknown) => {
        if (!(error instanceof SurtkitError) || error.status === undefined) throw error;
        const reason = `${UNKNOWN_SIZE} (to HEAD ${error.reason})`;
        throw new SurtkitError('unsupported', reason, { file: this.name, status: error.status });
      });
    if (claimed && (await this.#endsAt(claimed))) return claimed;
    throw this.#error('unsupported', UNKNOWN_SIZE);
  }

  /** Checks a size by requesting the last byte and one more. A range wholly past the end often gets no CORS headers. */
  #endsAt(size: number): Promise<boolean> {
    return this.#client.request(this.#resource, rangeRequest(size - 1, 2), async (reply) => {
      if (reply.status === 416) return false;
      let received = 0;
      for await (const piece of reply.body) {
        received += piece.length;
        if (received > 1) return false;
      }
      return received === 1 && (reply.status === 206 || size === 1);
    });
  }
}
