import { createHash, timingSafeEqual } from 'node:crypto';
import { SurtkitError } from '../../core/errors.js';
import { reply, type PlainRequest, type Reply } from './exchange.js';
import type { CollectionsOptions } from './options.js';

/** Browsers add one of these headers to each POST, and no script can remove it. */
const BROWSER_HEADERS = ['origin', 'sec-fetch-site'];
const PROXY_HEADERS = ['forwarded', 'x-forwarded-for', 'x-forwarded-host', 'x-real-ip', 'via'];

const hashOf = (text: string): Buffer => createHash('sha256').update(text).digest();

/** Makes the function that refuses a write, or lets it pass. `isPrivate` says that only this machine can send one. */
export function writeGuard(
  { writable, token }: CollectionsOptions,
  isPrivate: boolean,
): (request: PlainRequest) => Reply | undefined {
  if (token !== undefined && !/^[!-~]+$/.test(token))
    throw new SurtkitError('bad-option', 'the token must be one word of printable ASCII', { option: 'token' });
  if (writable && token === undefined && !isPrivate)
    throw new SurtkitError('bad-option', 'writing needs a token where other machines can reach the server', {
      option: 'token',
    });
  const tokenHash = token === undefined ? undefined : hashOf(token);

  return ({ header }) => {
    const has = (name: string): boolean => header(name) !== undefined;
    if (!writable) return reply(403, 'this server takes no writes\n');
    // Archived pages are shown at the server's own origin, so a page from there is trusted no more than any other.
    if (BROWSER_HEADERS.some(has)) return reply(403, 'web pages may not write\n');
    if (!tokenHash) return PROXY_HEADERS.some(has) ? reply(403, 'writing through a proxy needs a token\n') : undefined;
    const given = /^Bearer +(\S+)$/i.exec(header('authorization') ?? '')?.[1] ?? '';
    if (timingSafeEqual(hashOf(given), tokenHash)) return undefined;
    return reply(401, 'writing needs the token, as Authorization: Bearer TOKEN\n', { 'www-authenticate': 'Bearer' });
  };
}
