import { readFileSync } from 'node:fs';
import Benchmark from 'benchmark';
import { getSurt } from 'warcio/utils';
import { dialects, surt } from '../dist/index.js';
import { NODE, printRace, printRow, race, SURTKIT } from './measure.js';

function keysPerSecond(keyOf, urls) {
  let checksum = 0;
  // Reading a character makes V8 join the pieces of a key, as any use of it would.
  const { hz } = new Benchmark(() => urls.forEach((url) => (checksum += keyOf(url).charCodeAt(0))), {
    maxTime: 2,
  }).run();
  return checksum > 0 ? hz * urls.length : NaN;
}

export async function keys({ inputs, urls: given }) {
  for (const [name, path] of Object.entries({
    'URLs of big.cdxj': await inputs.urls(50_000),
    ...(given && { 'given URLs': given }),
  })) {
    const urls = JSON.parse(JSON.stringify(readFileSync(path, 'utf8').trim().split('\n')));
    const peer = keysPerSecond(getSurt, urls);
    printRow(name, 'warcio.js', `${Math.round(peer / 1000)}k/s`);
    for (const dialect of Object.keys(dialects)) {
      const options = dialect === 'pywb' ? undefined : { dialect };
      const rate = keysPerSecond((url) => surt(url, options), urls);
      printRow(name, `surtkit ${dialect}`, `${Math.round(rate / 1000)}k/s`, `${(rate / peer).toFixed(2)} × warcio.js`);
    }
  }
}

export function startup(context) {
  const commands = {
    'node -e 0': `${NODE} -e 0`,
    'surtkit surt': `${SURTKIT} surt https://example.com/`,
    'surtkit index, 3 kB': `${SURTKIT} index corpus/archives/clean.warc.gz`,
  };
  printRace('start-up', race({ ...context, rounds: 10 * context.rounds }, commands));
}
