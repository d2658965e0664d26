import { execFileSync } from 'node:child_process';
import { createReadStream, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { NODE, quote, readLines, SURTKIT } from './measure.js';
import { peer } from './peers.js';
import { usageOf, withServer } from './server-process.js';

const JOBS = 100_000;
const CHECKED_QUERIES = 200;
const BATCH_LINES = 20_000;

const wrkScript = (targetFile) => `
local requests, count = {}, 0
function init()
  for target in io.lines(${JSON.stringify(targetFile)}) do requests[#requests + 1] = wrk.format(nil, target) end
end
function request() count = count + 1 return requests[count % #requests + 1] end`;

async function fetchText(url, options) {
  const response = await fetch(url, options);
  const text = await response.text();
  if (!response.ok) throw new Error(`${url} answered ${response.status}: ${text}`);
  return text;
}

async function countRows(origin, targets) {
  let count = 0;
  for (const target of targets.slice(0, CHECKED_QUERIES)) {
    const answer = await fetchText(origin + target);
    count += answer.split('\n').filter(Boolean).length;
  }
  return count;
}

function runWrk(origin, script, seconds) {
  const args = ['-t1', '-c32', `-d${Math.ceil(seconds)}s`, '--timeout', '10s', '-s', script, origin];
  const report = execFileSync('wrk', args, { encoding: 'utf8' });
  if (/Non-2xx|Socket errors/.test(report)) throw new Error(report);
  return {
    requests: Number(/(\d+) requests in/.exec(report)[1]),
    rate: Number(/Requests\/sec: +([\d.]+)/.exec(report)[1]),
  };
}

/** The figures for `JOBS` requests, after a warm-up that is `warmUp` times as long as the measurement. */
function measureServer(commandFor, { script, targets, seconds }, warmUp = 0.4) {
  return withServer(commandFor, async (origin, pid) => {
    const count = targets && (await countRows(origin, targets));
    runWrk(origin, script, seconds * warmUp);
    const before = usageOf(pid);
    const { requests, rate } = runWrk(origin, script, seconds);
    const after = usageOf(pid);
    const cpuSeconds = ((after.cpuSeconds - before.cpuSeconds) * JOBS) / requests;
    return { count, jobs: JOBS, seconds: JOBS / rate, cpuSeconds, megabytes: after.megabytes };
  });
}

/** Loads an index into an OutbackCDX collection, and compacts it, as it would be after a while in service. */
async function loadCollection(collection, index) {
  let batch = [];
  const post = () => fetchText(collection, { method: 'POST', body: batch.join('') });
  for await (const line of createInterface({ input: createReadStream(index) })) {
    batch.push(`${line}\n`);
    if (batch.length < BATCH_LINES) continue;
    await post();
    batch = [];
  }
  await post();
  await fetchText(`${collection}/compact`, { method: 'POST' });
  const property = 'rocksdb.num-running-compactions';
  // Compaction runs in steps, so one moment of rest does not show that it is over.
  for (let quietSeconds = 0; quietSeconds < 3;) {
    await sleep(1000);
    const stats = JSON.parse(await fetchText(`${collection}/stats?property=${property}`));
    quietSeconds = Number(stats[property]) > 0 ? 0 : quietSeconds + 1;
  }
}

async function measureOutback(command, inputs, load) {
  const serving = (folder) => (port) => `${command} -b 127.0.0.1 -p ${port} -d ${quote(folder)}`;
  const index = await inputs.sorted2m();
  const data = await inputs.made('outbackcdx-sorted2m', (folder) => {
    mkdirSync(folder);
    return withServer(serving(folder), (origin) => loadCollection(`${origin}/cdx`, index));
  });
  // The JVM takes longer than Node to compile its hot code.
  return measureServer(serving(data), load, 4);
}

export const withGoals = {
  server: async ({ inputs, scratch, seconds }) => {
    const index = quote(await inputs.sorted2m());
    const urls = readLines(await inputs.urlsOfSorted2m());
    const targets = urls.map((url) => `/cdx?limit=10&url=${encodeURIComponent(url)}`);
    const targetFile = join(scratch, 'targets.txt');
    const script = join(scratch, 'requests.lua');
    writeFileSync(targetFile, targets.join('\n'));
    writeFileSync(script, wrkScript(targetFile));
    const load = { script, targets, seconds };
    const surtkit = (flags, goals) => ({
      name: `surtkit ${flags}`.trim(),
      measure: () => measureServer((port) => `${SURTKIT} serve ${index} --port ${port} ${flags}`, load),
      goals,
    });
    const bare = {
      name: 'bare node:http',
      measure: () => measureServer((port) => `${NODE} bench/bare-server.js ${port}`, { script, seconds }),
    };
    const outback = peer('OutbackCDX', (command) => ({ measure: () => measureOutback(command, inputs, load) }));
    return { unit: 'requests', programs: [outback, bare, surtkit('--workers 1'), surtkit('', { OutbackCDX: 2 })] };
  },
};
