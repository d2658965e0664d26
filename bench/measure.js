import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';

const GNU_TIME = '/usr/bin/time';

export const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;
export const NODE = quote(process.execPath);
export const SURTKIT = `${NODE} ${quote(resolve('dist/cli.cjs'))}`;

export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

/** Runs a shell command, with its output into a file or nowhere. Peak memory is known where GNU time is. */
export function runOnce(command, work, output = '/dev/null') {
  const report = join(work, 'time.txt');
  const timed = existsSync(GNU_TIME) ? [GNU_TIME, '-f', '%M', '-o', report] : [];
  const [program, ...args] = [...timed, 'sh', '-c', `${command} > ${quote(output)}`];
  if (output !== '/dev/null') rmSync(output, { force: true });
  const start = performance.now();
  const { status, stderr } = spawnSync(program, args, { encoding: 'utf8', maxBuffer: 1 << 28 });
  const seconds = (performance.now() - start) / 1000;
  if (status !== 0) throw new Error(`${command} failed: ${stderr.slice(-1000)}`);
  return { seconds, megabytes: timed.length > 0 ? (Number(readFileSync(report, 'utf8')) * 1024) / 1e6 : NaN };
}

/** Times commands in turns, so that a slow spell of the machine falls on all of them. Those that are not given are left out. */
export function race({ rounds, work }, commands, keepsOutput = false) {
  const results = Object.entries(commands).flatMap(([name, command], i) =>
    command ? [{ name, command, runs: [], output: keepsOutput ? join(work, `output-${i}`) : undefined }] : [],
  );
  for (let round = 0; round < rounds; round++)
    for (const { command, runs, output } of results) runs.push(runOnce(command, work, output));
  return results.map(({ runs, ...result }) => ({
    ...result,
    seconds: median(runs.map(({ seconds }) => seconds)),
    megabytes: Math.max(...runs.map(({ megabytes }) => megabytes)),
  }));
}

export function printRow(job, name, figure, remark = '') {
  console.log(`${job.padEnd(26)} ${name.padEnd(24)} ${figure.padStart(22)}  ${remark}`.trimEnd());
}

/** Each of ours is set against each peer. */
export function printRace(job, results) {
  const isOurs = ({ name }) => name.startsWith('surtkit');
  for (const result of results) {
    const { name, seconds, megabytes } = result;
    const ratios = isOurs(result)
      ? results.filter((other) => !isOurs(other)).map((peer) => `${(peer.seconds / seconds).toFixed(2)} × ${peer.name}`)
      : [];
    printRow(
      job,
      name,
      `${seconds.toFixed(seconds < 0.2 ? 3 : 2)} s ${megabytes.toFixed(0).padStart(5)} MB`,
      ratios.join(', '),
    );
  }
}
