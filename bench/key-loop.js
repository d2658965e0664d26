// Keys the URLs in a file with warcio.js or in one of our dialects, and prints the figures for a million keys.
import Benchmark from 'benchmark';
import { readLines } from './measure.js';

const JOBS = 1_000_000;
const [dialect, urlFile] = process.argv.slice(2);
// Copies are flat strings, where the lines of a file would be slices of one.
const urls = JSON.parse(JSON.stringify(readLines(urlFile)));

async function loadKeyer() {
  if (dialect === 'warcio.js') return (await import('warcio/utils')).getSurt;
  const { surt } = await import('../dist/index.js');
  const options = dialect === 'pywb' ? undefined : { dialect };
  return (url) => surt(url, options);
}

const keyOf = await loadKeyer();
let count = 0;

function keyAll() {
  count = 0;
  // Reading a character makes V8 join the pieces of a key, as any use of it would.
  for (const url of urls) if (keyOf(url).charCodeAt(0) > 0) count++;
}

// The first passes are slow, until the code is compiled.
for (let keyed = 0; keyed < 100_000; keyed += urls.length) keyAll();
const start = performance.now();
const usageBefore = process.cpuUsage();
const { hz } = new Benchmark(keyAll, { maxTime: 0.6 }).run();
const { user, system } = process.cpuUsage(usageBefore);
const coresUsed = (user + system) / 1000 / (performance.now() - start);
const seconds = JOBS / (hz * urls.length);
console.log(JSON.stringify({ count, jobs: JOBS, seconds, cpuSeconds: seconds * coresUsed }));
