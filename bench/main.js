import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import * as additions from './additions.js';
import * as browser from './browser.js';
import * as containing from './containing.js';
import * as extracting from './extracting.js';
import * as indexing from './indexing.js';
import { Inputs } from './inputs.js';
import * as keys from './keys.js';
import * as links from './links.js';
import { race } from './measure.js';
import * as packaging from './packaging.js';
import { PEER_VARIABLES } from './peers.js';
import * as queries from './queries.js';
import * as replay from './replay.js';
import { report } from './report.js';
import * as serving from './serving.js';
import * as verifying from './verifying.js';

const WITH_GOALS = {
  ...indexing.withGoals,
  ...packaging.withGoals,
  ...queries.withGoals,
  ...keys.withGoals,
  ...serving.withGoals,
  ...replay.withGoals,
  ...additions.withGoals,
  ...browser.withGoals,
  ...extracting.withGoals,
  ...containing.withGoals,
  ...verifying.withGoals,
  ...links.withGoals,
};
const ROWS = { ...WITH_GOALS, ...indexing.others, ...queries.others, ...keys.others, ...links.others };

const USAGE = `npm run bench -- [SECTION | SECTION/ROW]... [OPTIONS]

Rows with a goal, which are the default:
  ${Object.keys(WITH_GOALS).join(' ')}
Other rows:
  ${Object.keys(ROWS).slice(Object.keys(WITH_GOALS).length).join(' ')}

  --rounds N          the median of so many (default: 3)
  --without REGEX     leave out the programs whose names match, such as 'jwarc|threads'
  --inputs DIR        holds crawl.warc.gz, small.warc.gz, media.warc.gz, plain.warc and big.cdxj; whatever else is
                      needed is made and kept there (default: $BENCH_INPUTS, or a folder in .cache/bench)
  --scale N, --seed N of what is made (default: 1, about 700 MB; and 1)
  --urls FILE         real URLs to key, one to a line (default: $BENCH_URLS)
  --seconds N         how long wrk measures each server (default: 5)

Peers are named by environment variables:
${PEER_VARIABLES}`;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    help: { type: 'boolean' },
    rounds: { type: 'string', default: '3' },
    without: { type: 'string' },
    inputs: { type: 'string', default: process.env.BENCH_INPUTS },
    scale: { type: 'string', default: '1' },
    seed: { type: 'string', default: '1' },
    urls: { type: 'string', default: process.env.BENCH_URLS },
    seconds: { type: 'string', default: '5' },
  },
});
const rowsOf = (choice) => Object.keys(ROWS).filter((row) => row === choice || row.startsWith(`${choice}/`));
const rounds = Number(values.rounds);
if (values.help || !(rounds >= 1) || positionals.some((choice) => rowsOf(choice).length === 0)) {
  console.log(USAGE);
  process.exit(values.help ? 0 : 2);
}

// Loading extra certificates would be most of what a short command does.
delete process.env.NODE_EXTRA_CA_CERTS;
const scratch = mkdtempSync(join(tmpdir(), 'surtkit-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
const inputs = new Inputs(values.inputs ?? `.cache/bench/made-${values.seed}-${values.scale}`, values);
const context = { inputs, scratch, urls: values.urls, seconds: Number(values.seconds) };
const isWanted = ({ name }) => !values.without || !new RegExp(values.without, 'i').test(name);

/** Measures and prints a row, and returns the lines that it adds to the summary. */
async function runRow(name) {
  const row = await ROWS[name](context);
  const programs = row.programs.filter(isWanted);
  const missing = programs.filter((program) => program.missing);
  const warnings = missing.map((program) => `!!! MISSING PEER: ${program.name}; ${program.missing}`);
  for (const warning of warnings) console.log(warning);
  const present = programs.filter((program) => !program.missing);
  const results = await race(present, rounds * (row.repeats ?? 1), scratch);
  return [...warnings, ...report(row, results)];
}

console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0].model}, median of ${rounds}`);
console.log(`Inputs: ${inputs.folder}`);
const summary = [];
for (const name of positionals.length > 0 ? positionals.flatMap(rowsOf) : Object.keys(WITH_GOALS)) {
  console.log(`\n## ${name}`);
  const lines = await runRow(name).catch((error) => {
    console.log(error.message);
    process.exitCode = 1;
    return [`!!! FAILED: ${error.message.split('\n')[0]}`];
  });
  summary.push(...lines.map((line) => `${name.padEnd(18)} ${line}`));
}
if (summary.length > 0) console.log(`\n## Summary\n${summary.join('\n')}`);
