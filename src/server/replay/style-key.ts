// A sandboxed page loads fonts only by CORS, and any site's script can ask as such a page does. So a font is shared only
// at an address with a key, which is written into archived pages and handed on by the style sheets that they load.
import { createHmac, randomBytes, randomUUID } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { SurtkitError } from '../../core/errors.js';
import type { RequestContext } from '../request-context.js';

let storedSecret: Uint8Array | undefined;

/** Of several workers that try at once, the first one's file stays. */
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

/** It is kept in the user's cache, so that all workers have the same. */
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

/** The key differs between the servers of one user, since a public one tells its key to all. */
export function styleKeyOf(context: RequestContext): string {
  const given = process.env.SURTKIT_REPLAY_SECRET;
  if (given) return keyOf(given, context.base);
  storedSecret ??= loadSecret(context);
  return keyOf(storedSecret, `${context.base} ${context.socket?.localPort}`);
}
