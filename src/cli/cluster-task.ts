import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { CLUSTER_TASKS } from '../cluster/tasks.js';
import { choose } from '../core/errors.js';
import { wholeLines } from '../formats/index-chunks.js';
import { writeTo } from '../node/output/publication.js';

async function run(name: string, request: string): Promise<void> {
  const task = choose('task', CLUSTER_TASKS, name);
  const reply = await task(
    JSON.parse(readFileSync(request, 'utf8')) as never,
    wholeLines(process.stdin, 'standard input'),
  );
  await writeTo(process.stdout, [Buffer.from(JSON.stringify(reply))]);
}

export function define(command: Command): void {
  command
    .description('one step of a Spark job, run by its driver')
    .argument('<task>')
    .argument('<request>')
    .action(run);
}
