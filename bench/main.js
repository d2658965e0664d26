import { mkdirSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import * as indexing from './indexing.js';
import { Inputs } from './inputs.js';
import * as keys from './keys.js';
import * as queries from './queries.js';
import * as serving from './serving.js';

const SECTIONS = { ...keys, ...indexing, ...queries, ...serving };

const USAGE = `npm run bench -- [SECTION...] [OPTIONS]

Sections: ${Object.keys(SECTIONS).join(', ')}. Default: all.

  --inputs DIR        crawl.warc.gz, small.warc.gz, media.warc.gz, plain.warc and big.cdxj (default: made here)
  --work DIR          for what is made (default: .cache/bench)
  --scale N, --seed N of what is made (default: 1, about 700 MB; and 1)
  --rounds N          the median of so many (default: 3)
  --urls FILE         more URLs to key, one to a line
  --jwarc CMD         a command that takes "cdxj FILE"
  --cdxj-indexer CMD
  --pywb-lookup CMD   takes an index and a file of URLs, and prints the seconds for finding the first capture of each
  --pywb-server CMD   takes an index and a port, and answers at /cdx`;

const text = { type: 'string' };
const names = [
  'inputs',
  'work',
  'scale',
  'seed',
  'rounds',
  'urls',
  'jwarc',
  'cdxj-indexer',
  'pywb-lookup',
  'pywb-server',
];
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { help: { type: 'boolean' }, ...Object.fromEntries(names.map((name) => [name, text])) },
});
if (values.help || positionals.some((name) => !SECTIONS[name])) {
  console.log(USAGE);
  process.exit(values.help ? 0 : 2);
}

// Loading extra certificates would be most of what a short command does.
delete process.env.NODE_EXTRA_CA_CERTS;
const work = resolve(
  values.work ?? '.cache/bench',
  `${values.inputs ? 'given' : 'made'}-${values.seed ?? 1}-${values.scale ?? 1}`,
);
mkdirSync(work, { recursive: true });
const context = { ...values, work, rounds: Number(values.rounds ?? 3), inputs: new Inputs(values, work) };
console.log(
  `Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0].model}, median of ${context.rounds}`,
);
for (const name of positionals.length > 0 ? positionals : Object.keys(SECTIONS)) {
  console.log(`\n## ${name}\n`);
  await SECTIONS[name](context);
}
