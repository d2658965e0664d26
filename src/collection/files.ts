// Names the files in a collection's folder. All but the manifest have a unique name that starts with an ID.
import { randomBytes } from 'node:crypto';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Manifest } from '../lookup/collection/manifest.js';

/** Matches the collection's own files, the only ones it ever deletes. Shards start with their segment's ID. */
const OWN_FILE = /^(\d{8}T\d{6}-[0-9a-f]{12})(?:\.(?:cdxj|idx|loc|log|archives|takedowns)|[-.][\w.-]*\.gz)$/;

export function newName(extension: string): string {
  const time = new Date().toISOString().replace(/[-:]/g, '').slice(0, 15);
  return `${time}-${randomBytes(6).toString('hex')}.${extension}`;
}

export const ownFilesIn = (folder: string): string[] => readdirSync(folder).filter((name) => OWN_FILE.test(name));

/** Deletes the files that a manifest does not name. The caller must hold the lock, so that none is being added. */
export function deleteUnlisted(folder: string, { segments, log, archives, takedowns }: Manifest): void {
  const listed = [...segments.map(({ file }) => file), log, archives, takedowns];
  const ids = new Set(listed.map((name) => OWN_FILE.exec(name ?? '')?.[1]));
  for (const name of ownFilesIn(folder)) {
    if (!ids.has(OWN_FILE.exec(name)![1])) rmSync(join(folder, name), { force: true });
  }
}
