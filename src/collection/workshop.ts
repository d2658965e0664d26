import { mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { explainSystemError } from '../core/errors.js';
import { forgetTemporary, registerTemporary } from '../node/output/temporary-file.js';

/** A temporary folder inside a collection, where new segments are built without blocking other writers. */
export class Workshop {
  private constructor(readonly path: string) {}

  static async use<Result>(folder: string, work: (workshop: Workshop) => Promise<Result>): Promise<Result> {
    let path: string;
    try {
      path = registerTemporary(folder);
      mkdirSync(path);
    } catch (error) {
      throw explainSystemError(error, 'unwritable', folder);
    }
    try {
      return await work(new Workshop(path));
    } finally {
      rmSync(path, { recursive: true, force: true });
      forgetTemporary(path);
    }
  }

  /** Moves a finished segment, with any shards, into the collection. Readers see it once a manifest names it. */
  deliver(file: string, folder: string): void {
    const id = file.slice(0, file.indexOf('.'));
    for (const name of readdirSync(this.path)) {
      if (name.startsWith(id)) renameSync(join(this.path, name), join(folder, name));
    }
  }
}
