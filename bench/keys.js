import { dialects } from '../dist/index.js';
import { NODE, quote, readFigures, SURTKIT } from './measure.js';
import { peer } from './peers.js';

/** Each keyer has a process of its own, so that none runs code that was compiled for another. */
function keying(urlFile) {
  const loop = (keyer) => ({ command: `${NODE} bench/key-loop.js ${keyer} ${quote(urlFile)}`, read: readFigures });
  const ours = Object.keys(dialects).map((dialect) => ({
    name: `surtkit ${dialect}`,
    goals: { 'warcio.js': dialect === 'pywb' ? 3 : 2 },
    ...loop(dialect),
  }));
  return { unit: 'keys', programs: [peer('warcio.js', () => loop('warcio.js')), ...ours] };
}

export const withGoals = {
  'keys/workload': async ({ inputs }) => keying(await inputs.urls(50_000)),
  'keys/real': ({ urls }) =>
    urls ? keying(urls) : { programs: [{ name: 'real URLs', missing: 'set BENCH_URLS or give --urls' }] },
};

export const others = {
  startup: () => ({
    repeats: 10,
    programs: [
      { name: 'node -e 0', command: `${NODE} -e 0` },
      { name: 'surtkit surt', command: `${SURTKIT} surt https://example.com/` },
      { name: 'surtkit index, 3 kB', command: `${SURTKIT} index corpus/archives/clean.warc.gz` },
    ],
  }),
};
