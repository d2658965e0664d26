import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { Script } from 'node:vm';

/** Runs a CommonJS bundle with the bytecode that the build kept for it. Another version of V8 compiles it anew. */
export function runBundle(path: string): void {
  const source = `(function (require, __filename, __dirname) {${readFileSync(path, 'utf8')}\n})`;
  const script = new Script(source, { filename: path, cachedData: readFileSync(`${path}.bytecode`) });
  const run = script.runInThisContext() as (require: NodeJS.Require, filename: string, folder: string) => void;
  run(createRequire(path), path, dirname(path));
}
