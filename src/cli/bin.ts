#!/usr/bin/env node
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { runBundle } from '../node/run-bundle.js';

// Commands that scripts call in loops have their own bundles, since parsing the full one would double start-up time.
const bundleOf = (name: string): string => join(import.meta.dirname, `cli-${name}.cjs`);
const own = bundleOf(encodeURIComponent(process.argv[2]));
runBundle(existsSync(own) ? own : bundleOf('all'));
