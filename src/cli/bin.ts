#!/usr/bin/env node
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';

/** Runs a CommonJS bundle with the bytecode that the build kept for it. Another version of V8 compiles it anew. */
function runBundle(path: string): void {
  const source = `(function (require, __filename, __dirname) {${readFileSync(path, 'utf8')}\n})`;
  const script = new Script(source, { filename: path, cachedData: readFileSync(`${path}.bytecode`) });
  const run = script.runInThisContext() as (require: NodeJS.Require, filename: string, folder: string) => void;
  run(createRequire(path), path, dirname(path));
}

// The commands that scripts call in loops have a bundle each, since parsing all the others would double their start-up.
const bundleOf = (name: string): string => join(import.meta.dirname, `cli-${name}.cjs`);
const own = bundleOf(encodeURIComponent(process.argv[2]));
runBundle(existsSync(own) ? own : bundleOf('all'));
