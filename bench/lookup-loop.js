// Finds the first capture of each URL in a file, and prints the figures for that, opening and keying included.
import { fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { openIndex, surt } from '../dist/node.js';

const [method, path, urlFile] = process.argv.slice(2);
const urls = readFileSync(urlFile, 'utf8').trim().split('\n');

async function withSurtkit() {
  const index = await openIndex(path);
  let found = 0;
  for (const url of urls) if (await index.lookup(url).first()) found++;
  return found;
}

/** The simplest search that is right: one read for each step, and nothing kept. */
function withBisection() {
  const descriptor = openSync(path);
  const { size } = fstatSync(descriptor);
  const buffer = Buffer.alloc(4096);
  const lineAfter = (offset) => {
    const length = readSync(descriptor, buffer, 0, buffer.length, offset);
    const start = offset === 0 ? 0 : buffer.indexOf(10) + 1;
    return start < length ? buffer.toString('latin1', start, buffer.indexOf(10, start)) : '\xff';
  };
  return urls.filter((url) => {
    const key = `${surt(url)} `;
    let low = 0;
    for (let high = size; low < high;) {
      const middle = Math.floor((low + high) / 2);
      if (lineAfter(middle) < key) low = middle + 1;
      else high = middle;
    }
    const line = lineAfter(low);
    return line.startsWith(key) && JSON.parse(line.slice(line.indexOf(' {')));
  }).length;
}

const start = performance.now();
const usageBefore = process.cpuUsage();
const count = await { surtkit: withSurtkit, bisection: withBisection }[method]();
const seconds = (performance.now() - start) / 1000;
const { user, system } = process.cpuUsage(usageBefore);
console.log(JSON.stringify({ count, jobs: urls.length, seconds, cpuSeconds: (user + system) / 1e6 }));
