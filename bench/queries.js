import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { asyncBufferFromFile, parquetMetadataAsync } from 'hyparquet';
import { countLines, NODE, quote, readFigures, readLines, SURTKIT } from './measure.js';
import { peer } from './peers.js';

const LOOKUPS = 50_000;

/** Captures, distinct keys and hosts, bytes and revisits by year, as `surtkit stats --by year` counts them. */
const AWK_STATS = String.raw`{
  year = substr($2, 1, 4); host = substr($1, 1, index($1, ")")); captures[year]++
  if (key[year] != $1) { key[year] = $1; urls[year]++; if (last[year] != host) { last[year] = host; hosts[year]++ } }
  if (match($0, /"length": "[0-9]+/)) bytes[year] += substr($0, RSTART + 11, RLENGTH - 11)
  if (index($0, "\"mime\": \"warc/revisit\"")) revisits[year]++
  if (!(year in first) || $2 < first[year]) first[year] = $2
  if ($2 > latest[year]) latest[year] = $2
} END { for (year in captures) print year, captures[year], urls[year], hosts[year], bytes[year], revisits[year], first[year], latest[year] }`;

/** Counts the years in a table that starts with the year and its captures, and sums the captures. */
function readYears(path) {
  const captures = readLines(path).flatMap((line) => /^\d{4}[, ](\d+)/.exec(line)?.[1] ?? []);
  return { count: captures.length, checksum: captures.reduce((sum, number) => sum + Number(number), 0) };
}

async function countParquetRows(path) {
  const metadata = await parquetMetadataAsync(await asyncBufferFromFile(path));
  return { count: Number(metadata.num_rows) };
}

const ROW_COUNTERS = {
  csv: (path) => ({ count: countLines(path).count - 1 }),
  json: countLines,
  parquet: countParquetRows,
};

/** Reads a file that the program names itself, and removes it so that the next does not pay for that. */
const readAndRemove = (path, read) => async () => {
  const found = await read(path);
  rmSync(path);
  return found;
};

function duckdb(job, index, output, read) {
  return peer('DuckDB', (python) => ({
    command: `${python} bench/duckdb-jobs.py ${job} ${index} ${quote(output)}`,
    read: readAndRemove(output, read),
  }));
}

const surtkit = (args, read, goals) => ({ name: 'surtkit', command: `${SURTKIT} ${args}`, read, goals });
const named = (name, program) => ({ ...program, name: `surtkit ${name}` });

/** A row on one of the indexes that `Inputs` has a method for. */
const on = (method, programsFor) => async (context) => ({
  programs: await programsFor(quote(await context.inputs[method]()), context),
});

const conversion = (format, goal) =>
  on('sorted2m', (index, { scratch }) => {
    const output = join(scratch, `index.${format}`);
    const countRows = ROW_COUNTERS[format];
    const merge = `merge ${index} --format ${format} -o ${quote(output)}`;
    return [
      duckdb(format, index, output, countRows),
      surtkit(merge, readAndRemove(output, countRows), { DuckDB: goal }),
    ];
  });

export const withGoals = {
  'scan/stats': on('sorted2m', (index, { scratch }) => [
    duckdb('stats', index, join(scratch, 'stats.csv'), readYears),
    surtkit(`stats ${index} --by year --format csv`, readYears, { DuckDB: 2 }),
  ]),
  'scan/csv': conversion('csv', 1.5),
  'scan/json': conversion('json', 1.5),
  'scan/parquet': conversion('parquet', 0.75),
  'scan/filter': on('sorted2m', (index) => [
    peer('GNU grep', (grep) => ({ command: `${grep} -F '"status": "404"' ${index}`, read: countLines })),
    surtkit(`lookup ${index} '*' --filter status=404`, countLines, { 'GNU grep': 0.75 }),
  ]),
  sort: async ({ inputs, scratch }) => {
    const big = quote(await inputs.file('big.cdxj'));
    const flags = `-S 512M --parallel=2 -T ${quote(scratch)}`;
    return {
      programs: [
        peer('GNU sort', (sort) => ({ command: `${sort} ${flags} ${big}`, read: countLines })),
        surtkit(`merge --memory 512M --temp-dir ${quote(scratch)} ${big}`, countLines, { 'GNU sort': 2 }),
      ],
    };
  },
  lookup: async ({ inputs }) => {
    const files = [await inputs.sorted(), await inputs.urls(LOOKUPS)].map(quote).join(' ');
    const loop = (name) => ({ name, command: `${NODE} bench/lookup-loop.js ${name} ${files}`, read: readFigures });
    return { unit: 'lookups', programs: [loop('bisection'), { ...loop('surtkit'), goals: { bisection: 4 } }] };
  },
};

async function filterUrls({ inputs, scratch }) {
  const urls = await inputs.urls(1_000_000);
  const prefixes = new Set();
  for (const [, host, folder] of readFileSync(urls, 'utf8').matchAll(/\/\/([^/]+)(\/\w+\/)/g)) {
    if (prefixes.add(`http://(${host.split('.').reverse()},)${folder}`).size === 100_000) break;
  }
  const scope = join(scratch, 'scope.txt');
  writeFileSync(scope, [...prefixes].join('\n'));
  const keying = { name: 'keying alone', command: `${SURTKIT} surt < ${quote(urls)}` };
  return { programs: [keying, surtkit(`filter-urls --allow ${quote(scope)} ${quote(urls)}`)] };
}

export const others = {
  'jobs/lookup-stdin': on('sorted', async (index, { inputs }) => [
    surtkit(`lookup ${index} --limit 1 < ${quote(await inputs.urls(LOOKUPS))}`, countLines),
  ]),
  'jobs/lookup-domain': on('sorted', (index) => [surtkit(`lookup ${index} '*.com'`, countLines)]),
  'jobs/stats': on('sorted', (index) => [
    peer('awk', (awk) => ({ command: `${awk} ${quote(AWK_STATS)} ${index}`, read: readYears })),
    surtkit(`stats ${index} --by year --format csv`, readYears),
  ]),
  'jobs/stats-3-ways': on('sorted', (index) => [surtkit(`stats ${index} --by year,domain,mime --format csv`)]),
  'jobs/sample': on('sorted', (index) => [surtkit(`sample ${index} --per-year 1000`, countLines)]),
  'jobs/audit': on('sorted', (index) => [surtkit(`audit ${index}`)]),
  formats: on('sorted2m', (index, { scratch }) =>
    ['cdxj', 'cdx', 'zipnum'].map((format) =>
      named(format, surtkit(`merge ${index} --format ${format} -o ${quote(join(scratch, `index.${format}`))}`)),
    ),
  ),
  'jobs/rekey': async ({ inputs, scratch }) => {
    const args = `--temp-dir ${quote(scratch)} ${quote(await inputs.file('big.cdxj'))}`;
    const rekey = (dialect) => named(dialect, surtkit(`rekey --dialect ${dialect} ${args}`, countLines));
    return { programs: ['pywb', 'warcio'].map(rekey) };
  },
  'jobs/filter-urls': filterUrls,
};
