// Plain requests and replies for what the router of collections answers itself. Making a `Request` or a `Response`
// would cost more than storing a line does.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { ByteString } from '../../core/byte-string.js';

/** A request from either `node:http` or a fetch handler. */
export interface PlainRequest {
  readonly method: string;
  /** The path and the query. */
  readonly target: string;
  /** The host name, in lower case and without a port. */
  readonly host: string;
  readonly header: (name: string) => string | undefined;
  /** Resolves to `undefined` as soon as the body passes the limit. */
  readonly readBody: (limit: number) => Promise<ByteString | undefined>;
}

/** A whole answer. */
export interface Reply {
  readonly status: number;
  readonly text: string;
  readonly headers: Record<string, string>;
}

export const reply = (status: number, text: string, headers?: Record<string, string>): Reply => ({
  status,
  text,
  headers: { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff', ...headers },
});

export const jsonReply = (value: unknown, status = 200): Reply =>
  reply(status, JSON.stringify(value), { 'content-type': 'application/json' });

export const hostNameOf = (host = ''): string => host.replace(/:\d+$/, '').toLowerCase();

/** Reads a body up to a limit. The excess is read and discarded, so that the client can still receive the refusal. */
function readIncoming(request: IncomingMessage, limit: number): Promise<ByteString | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      chunks.push(chunk);
      if (size <= limit) return;
      chunks.length = 0;
      resolve(undefined);
    });
    request.on('end', () => resolve(Buffer.concat(chunks.splice(0)).toString('latin1')));
    request.on('error', reject);
  });
}

async function readStream(body: Request['body'], limit: number): Promise<ByteString | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    size += chunk.length;
    if (size > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString('latin1');
}

export const fromIncoming = (request: IncomingMessage): PlainRequest => ({
  method: request.method!,
  target: request.url!,
  host: hostNameOf(request.headers.host),
  header: (name) => request.headers[name]?.toString(),
  readBody: (limit) => readIncoming(request, limit),
});

export function fromFetch(request: Request): PlainRequest {
  const { hostname, pathname, search } = new URL(request.url);
  return {
    method: request.method,
    target: pathname + search,
    host: hostname,
    header: (name) => request.headers.get(name) ?? undefined,
    readBody: (limit) => readStream(request.body, limit),
  };
}

export function send(response: ServerResponse, { status, text, headers }: Reply): void {
  response.writeHead(status, { ...headers, 'content-length': Buffer.byteLength(text) }).end(text);
}
