// A sandboxed page needs CORS to load fonts, but any site can send the same `Origin: null`. So CORS is granted only at
// addresses that carry a secret, the style key. It is written into archived pages and the style sheets that they load.
import { createHmac, randomBytes, randomUUID } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { SurtkitError } from '../../core/errors.js';
import type { RequestContext } from '../request-context.js';

let storedSecret: Uint8Array | undefined;

/** Creates the secret's file atomically. If several workers try at once, the first one wins. */
function createSecret(path: string): void {
  const draft = `${path}.${randomUUID()}`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(draft, randomBytes(32), { mode: 0o600 });
  try {
    linkSync(draft, path);
  } catch (error) {
    if (!existsSync(path)) throw error;
  } finally {
    rmSync(draft);
  }
}

/** Loads or creates the secret. It is kept in the user's cache folder, so that all workers share it. */
function loadSecret({ onFailure }: RequestContext): Uint8Array {
  const path = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'surtkit', 'replay-secret');
  try {
    if (!existsSync(path)) createSecret(path);
    return readFileSync(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    const reason = `cannot be kept (${code}); set SURTKIT_REPLAY_SECRET, or archived fonts may fail with several workers`;
    onFailure(new SurtkitError('unreadable', reason, { file: path }));
    return randomBytes(32);
  }
}

const keyOf = (secret: string | Uint8Array, server: string): string =>
  createHmac('sha256', secret).update(server).digest('hex').slice(0, 24);

/** The style key. It differs between the servers of one user, since a public server reveals its key to everyone. */
export function styleKeyOf(context: RequestContext): string {
  const given = process.env.SURTKIT_REPLAY_SECRET;
  if (given) return keyOf(given, context.base);
  storedSecret ??= loadSecret(context);
  return keyOf(storedSecret, `${context.base} ${context.socket?.localPort}`);
}
