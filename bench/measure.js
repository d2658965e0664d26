// A row of the benchmark is `{ programs, unit?, repeats? }`. A program has:
//   name      as it is printed; ours start with "surtkit"
//   command   a shell command, and `read`, which takes the path of its output and returns `{ count, checksum? }`,
//             with `seconds` and `cpuSeconds` too if the program times itself
//   measure   instead of those two, a function that returns all figures
//   goals     for the start of a peer's name, how many times as fast as that peer we mean to be
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';

export const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;
export const NODE = quote(process.execPath);
export const SURTKIT = `${NODE} ${quote(resolve('dist/cli.cjs'))}`;

export const shell = (command) =>
  execFileSync('sh', ['-c', command], { encoding: 'utf8', stdio: 'pipe', maxBuffer: 1 << 30 }).trim();
export const readLines = (path) => readFileSync(path, 'utf8').trim().split('\n');
export const countLines = (path) => ({ count: Number(shell(`wc -l < ${quote(path)}`)) });
export const readFigures = (path) => JSON.parse(readFileSync(path, 'utf8'));

const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

/** CPU time is that of all processes of the command, and memory is the peak of the largest. */
async function runCommand({ command, read }, scratch) {
  const usage = join(scratch, 'usage');
  const output = join(scratch, 'output');
  const timed = ['-f', '%U %S %M', '-o', usage, 'sh', '-c', `${command} > ${quote(output)}`];
  const start = performance.now();
  const { error, status, stderr } = spawnSync('/usr/bin/time', timed, { encoding: 'utf8', maxBuffer: 1 << 28 });
  const seconds = (performance.now() - start) / 1000;
  if (error) throw new Error(`GNU time is needed: ${error.message}`);
  if (status !== 0) throw new Error(`${command} ended with status ${status}\n${stderr.slice(-1000)}`);
  const [user, system, kibibytes] = readFileSync(usage, 'utf8').split(' ').map(Number);
  const found = await read?.(output);
  rmSync(output);
  return { seconds, cpuSeconds: user + system, megabytes: (kibibytes * 1024) / 1e6, ...found };
}

/** Times programs in turns, so that a slow spell of the machine falls on all of them. */
export async function race(programs, rounds, scratch) {
  const entries = programs.map((program) => ({ program, runs: [] }));
  for (let round = 0; round < rounds; round++) {
    for (const { program, runs } of entries) runs.push(await (program.measure?.() ?? runCommand(program, scratch)));
  }
  return entries.map(({ program, runs }) => ({
    ...program,
    ...runs[0],
    seconds: median(runs.map((run) => run.seconds)),
    cpuSeconds: median(runs.map((run) => run.cpuSeconds)),
    megabytes: Math.max(...runs.map((run) => run.megabytes)),
  }));
}
