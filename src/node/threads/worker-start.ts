import { join } from 'node:path';
import { runBundle } from '../run-bundle.js';

runBundle(join(import.meta.dirname, 'worker-tasks.cjs'));
