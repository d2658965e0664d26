import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { shell } from './measure.js';

const START_TIMEOUT_MS = 120_000;
const TICKS_PER_SECOND = 100;

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

/** The CPU time so far of a process and its workers, and the peak memory of the largest. This needs Linux. */
export function usageOf(pid) {
  const usage = { cpuSeconds: 0, megabytes: 0 };
  for (const id of shell(`ps -o pid= --pid ${pid} --ppid ${pid}`).split(/\s+/)) {
    const [user, system] = readFileSync(`/proc/${id}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13);
    const [, kibibytes] = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${id}/status`, 'utf8'));
    usage.cpuSeconds += (Number(user) + Number(system)) / TICKS_PER_SECOND;
    usage.megabytes = Math.max(usage.megabytes, (kibibytes * 1024) / 1e6);
  }
  return usage;
}

/** Starts a server on a free port of the loopback address, calls `use` with its origin and process id, and stops it. */
export async function withServer(commandFor, use) {
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const child = spawn('sh', ['-c', `exec ${commandFor(port)}`], { stdio: 'ignore' });
  const ended = once(child, 'exit');
  const stop = () => child.kill();
  process.once('exit', stop);
  const deadline = Date.now() + START_TIMEOUT_MS;
  try {
    while (!(await fetch(`${origin}/cdx?url=example.com`).catch(() => undefined))) {
      if (child.exitCode !== null || Date.now() > deadline) throw new Error(`${commandFor(port)} did not start`);
      await sleep(100);
    }
    return await use(origin, child.pid);
  } finally {
    stop();
    process.off('exit', stop);
    await ended;
  }
}
