// Lookups in a collection that many small additions have made, beside the same lines in one file.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serve } from '../dist/node.js';
import { NODE, quote, readFigures, shell, SURTKIT } from './measure.js';

const ADDITIONS = 10_000;
const LINES_PER_ADDITION = 30;
const LOOKUPS = 50_000;

async function makeCollection(folder, index) {
  mkdirSync(folder);
  const lines = shell(`head -n ${ADDITIONS * LINES_PER_ADDITION} ${quote(index)}`).split('\n');
  const server = await serve([], { collections: folder, writable: true, port: 0 });
  for (let start = 0; start < lines.length; start += LINES_PER_ADDITION) {
    const body = lines.slice(start, start + LINES_PER_ADDITION).join('\n');
    const response = await fetch(new URL('/added', server.url), { method: 'POST', body });
    const answer = await response.text();
    if (!response.ok) throw new Error(answer);
  }
  await server.close();
  shell(`${SURTKIT} merge ${quote(join(folder, 'added'))} -o ${quote(join(folder, 'one.cdxj'))}`);
  const urlAt = (_, i) => /"url": "([^"]*)"/.exec(lines[Math.floor((i * lines.length) / LOOKUPS)])[1];
  writeFileSync(join(folder, 'urls.txt'), Array.from({ length: LOOKUPS }, urlAt).join('\n'));
}

export const withGoals = {
  'collection/additions': async ({ inputs, scratch }) => {
    const index = await inputs.file('big.cdxj');
    const folder = await inputs.made('collection-of-additions', (path) => makeCollection(path, index));
    const loop = (path) => `${NODE} bench/lookup-loop.js surtkit ${quote(path)} ${quote(join(folder, 'urls.txt'))}`;

    async function measureWhileCompacting() {
      const copy = join(scratch, `compacted-${Date.now()}`);
      cpSync(join(folder, 'added'), copy, { recursive: true });
      const compaction = spawn('sh', ['-c', `${SURTKIT} collection compact ${quote(copy)}`], { stdio: 'ignore' });
      const figures = JSON.parse(shell(loop(copy)));
      const [status] = await once(compaction, 'close');
      if (status !== 0) throw new Error(`compaction ended with status ${status}`);
      return { ...figures, megabytes: NaN };
    }

    const goals = { 'one file': 1 / 3 };
    const programs = [
      { name: 'one file', command: loop(join(folder, 'one.cdxj')), read: readFigures },
      { name: 'surtkit', command: loop(join(folder, 'added')), read: readFigures, goals },
      { name: 'surtkit, while compacting', measure: measureWhileCompacting, goals },
    ];
    return { unit: 'lookups', programs };
  },
};
