import { execFileSync } from 'node:child_process';
import { createReadStream, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { NODE, quote, readLines, shell, SURTKIT } from './measure.js';
import { peer } from './peers.js';
import { usageOf, withServer } from './server-process.js';

const JOBS = 100_000;
const CHECKED_QUERIES = 200;
const BATCH_LINES = 20_000;
const POSTED_BATCHES = 25;
const WARM_UP_BATCHES = 5;

const wrkScript = (targetFile) => `
local requests, count = {}, 0
function init()
  for target in io.lines(${JSON.stringify(targetFile)}) do requests[#requests + 1] = wrk.format(nil, target) end
end
function request() count = count + 1 return requests[count % #requests + 1] end`;

/** Posts a new capture with each request, as a crawler does. */
const POSTING_SCRIPT = `
local count = os.time() % 1000 * 1000000
function request()
  count = count + 1
  local url = 'http://site' .. count % 997 .. '.example/page/' .. count
  local line = '- 20240101000000 ' .. url .. ' text/html 200 ${'A'.repeat(32)} - - 1000 ' .. count .. ' a.warc.gz\\n'
  return wrk.format('POST', '/cdx', nil, line)
end`;

const outbackServing = (command, folder) => (port) => `${command} -b 127.0.0.1 -p ${port} -d ${quote(folder)}`;
const surtkitServing = (flags, folder) => (port) =>
  `${SURTKIT} serve --collections ${quote(folder)} --writable --port ${port} ${flags}`;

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

async function* batchesOf(index) {
  let batch = [];
  for await (const line of createInterface({ input: createReadStream(index) })) {
    batch.push(`${line}\n`);
    if (batch.length < BATCH_LINES) continue;
    yield Buffer.from(batch.join(''));
    batch = [];
  }
  if (batch.length > 0) yield Buffer.from(batch.join(''));
}

async function postBatches(collection, batches) {
  let count = 0;
  for await (const body of batches)
    count += Number(/\d+/.exec(await fetchText(collection, { method: 'POST', body }))[0]);
  return count;
}

/** Loads an index into an OutbackCDX collection, and compacts it, as it would be after a while in service. */
async function loadCollection(collection, index) {
  await postBatches(collection, batchesOf(index));
  await fetchText(`${collection}/compact`, { method: 'POST' });
  const property = 'rocksdb.num-running-compactions';
  // Compaction runs in steps, so one moment of rest does not show that it is over.
  for (let quietSeconds = 0; quietSeconds < 3;) {
    await sleep(1000);
    const stats = JSON.parse(await fetchText(`${collection}/stats?property=${property}`));
    quietSeconds = Number(stats[property]) > 0 ? 0 : quietSeconds + 1;
  }
}

function printDiskSize(name, folder) {
  console.log(`${name} takes ${(parseInt(shell(`du -sk ${quote(folder)}`)) * 1.024e-3).toFixed(0)} MB of disk`);
}

async function measureOutback(command, inputs, load) {
  const index = await inputs.sorted2m();
  const data = await inputs.made('outbackcdx-sorted2m', (folder) => {
    mkdirSync(folder);
    return withServer(outbackServing(command, folder), (origin) => loadCollection(`${origin}/cdx`, index));
  });
  printDiskSize('OutbackCDX', data);
  // The JVM takes longer than Node to compile its hot code.
  return measureServer(outbackServing(command, data), load, 4);
}

async function measureCollection(flags, inputs, load) {
  const index = await inputs.sorted2m();
  const root = await inputs.made('collections-sorted2m', async (folder) => {
    mkdirSync(folder);
    await withServer(surtkitServing('', folder), (origin) => postBatches(`${origin}/cdx`, batchesOf(index)));
    shell(`${SURTKIT} collection compact ${quote(join(folder, 'cdx'))}`);
  });
  printDiskSize('surtkit', root);
  return measureServer(surtkitServing(flags, root), load);
}

async function queryLoad({ inputs, scratch, seconds }) {
  const urls = readLines(await inputs.urlsOfSorted2m());
  const targets = urls.map((url) => `/cdx?limit=10&url=${encodeURIComponent(url)}`);
  const targetFile = join(scratch, 'targets.txt');
  const script = join(scratch, 'requests.lua');
  writeFileSync(targetFile, targets.join('\n'));
  writeFileSync(script, wrkScript(targetFile));
  return { script, targets, seconds };
}

/** One client posts batch after batch, of which the first few warm the server up. */
function measureBatches(commandFor, batches) {
  return withServer(commandFor, async (origin, pid) => {
    await postBatches(`${origin}/cdx`, batches.slice(0, WARM_UP_BATCHES));
    const before = usageOf(pid);
    const start = performance.now();
    const count = await postBatches(`${origin}/cdx`, batches.slice(WARM_UP_BATCHES));
    const seconds = (performance.now() - start) / 1000;
    const { cpuSeconds, megabytes } = usageOf(pid);
    return { count, jobs: count, seconds, cpuSeconds: cpuSeconds - before.cpuSeconds, megabytes };
  });
}

/** A row in which each server starts with no data, on the disk that holds the inputs. */
function postingRow({ folder: disk }, measure) {
  async function measureFresh(serving, warmUp) {
    const folder = mkdtempSync(join(disk, 'posted-'));
    try {
      return await measure(serving(folder), warmUp);
    } finally {
      rmSync(folder, { recursive: true });
    }
  }
  const outback = peer('OutbackCDX', (command) => ({
    measure: () => measureFresh((folder) => outbackServing(command, folder), 2),
  }));
  const surtkit = (flags, goals) => ({
    name: `surtkit ${flags}`.trim(),
    measure: () => measureFresh((folder) => surtkitServing(flags, folder)),
    goals,
  });
  return { unit: 'lines', programs: [outback, surtkit('--workers 1'), surtkit('', { OutbackCDX: 2 })] };
}

export const withGoals = {
  server: async (context) => {
    const { inputs, seconds } = context;
    const index = quote(await inputs.sorted2m());
    const load = await queryLoad(context);
    const { script } = load;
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

  'collection/query': async (context) => {
    const { inputs } = context;
    const load = await queryLoad(context);
    const outback = peer('OutbackCDX', (command) => ({ measure: () => measureOutback(command, inputs, load) }));
    const surtkit = { name: 'surtkit', measure: () => measureCollection('', inputs, load), goals: { OutbackCDX: 1.5 } };
    return { unit: 'requests', programs: [outback, surtkit] };
  },

  'collection/batches': async ({ inputs }) => {
    const batches = [];
    for await (const batch of batchesOf(await inputs.file('big.cdxj'))) {
      batches.push(batch);
      if (batches.length === WARM_UP_BATCHES + POSTED_BATCHES) break;
    }
    return postingRow(inputs, (commandFor) => measureBatches(commandFor, batches));
  },

  'collection/lines': async ({ inputs, scratch, seconds }) => {
    const script = join(scratch, 'posting.lua');
    writeFileSync(script, POSTING_SCRIPT);
    return postingRow(inputs, (commandFor, warmUp) => measureServer(commandFor, { script, seconds }, warmUp));
  },
};
