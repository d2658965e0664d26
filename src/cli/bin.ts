#!/usr/bin/env node
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { runBundle } from '../node/run-bundle.js';

// The commands that scripts call in loops have a bundle each, since parsing all the others would double their start-up.
const bundleOf = (name: string): string => join(import.meta.dirname, `cli-${name}.cjs`);
const own = bundleOf(encodeURIComponent(process.argv[2]));
runBundle(existsSync(own) ? own : bundleOf('all'));
