import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { median, NODE, printRace, printRow, quote, race, runOnce, SURTKIT } from './measure.js';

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

export async function lookup(context) {
  const { inputs, work, rounds } = context;
  const [sorted, urls] = [await inputs.sorted(), quote(await inputs.urls(LOOKUPS))];
  const commands = {
    bisection: `${NODE} bench/lookup-loop.js bisection`,
    pywb: context['pywb-lookup'],
    surtkit: `${NODE} bench/lookup-loop.js surtkit`,
  };
  const times = new Map(Object.keys(commands).flatMap((name) => (commands[name] ? [[name, []]] : [])));
  const output = join(work, 'seconds.txt');
  for (let round = 0; round < rounds; round++) {
    for (const [name, seconds] of times) {
      runOnce(`${commands[name]} ${quote(sorted)} ${urls}`, work, output);
      seconds.push(Number(readFileSync(output, 'utf8')));
    }
  }
  for (const [name, seconds] of times) {
    const ratios = [...times]
      .slice(0, name === 'surtkit' ? -1 : 0)
      .map(([peer, theirs]) => `${(median(theirs) / median(seconds)).toFixed(2)} × ${peer}`);
    printRow('50,000 lookups', name, `${(LOOKUPS / 1000 / median(seconds)).toFixed(1)}k/s`, ratios.join(', '));
  }
  printRace(
    '50,000 lookups, stdin',
    race(context, { surtkit: `${SURTKIT} lookup ${quote(sorted)} --limit 1 < ${urls}` }),
  );
  const [scan] = race(context, { surtkit: `${SURTKIT} lookup ${quote(sorted)} '*.com' | wc -c` }, true);
  printRow(
    'scan of *.com',
    'surtkit',
    `${(Number(readFileSync(scan.output, 'utf8')) / 1e6 / scan.seconds).toFixed(0)} MB/s`,
    `${scan.megabytes.toFixed(0)} MB`,
  );
}

export async function sort(context) {
  const [big, sorted, temp] = [
    quote(await context.inputs.file('big.cdxj')),
    quote(await context.inputs.sorted()),
    quote(context.work),
  ];
  const commands = {
    'GNU sort': `LC_ALL=C sort -S 512M --parallel=2 -T ${temp} ${big}`,
    'surtkit merge': `${SURTKIT} merge --temp-dir ${temp} ${big}`,
    'surtkit rekey, pywb': `${SURTKIT} rekey --temp-dir ${temp} --dialect pywb ${big}`,
    'surtkit rekey, warcio': `${SURTKIT} rekey --temp-dir ${temp} --dialect warcio ${big}`,
  };
  printRace('big.cdxj', race(context, commands));
  printRace(
    'big.cdxj, sorted',
    race(context, { 'surtkit merge': `${SURTKIT} merge ${sorted}`, 'surtkit audit': `${SURTKIT} audit ${sorted}` }),
  );
}

export async function formats(context) {
  const part = quote(await context.inputs.derived('part.cdxj', (big) => `head -n 500000 ${big} | ${SURTKIT} merge -`));
  const commands = ['cdxj', 'cdx', 'json', 'csv', 'parquet', 'zipnum'].map((format) => [
    `surtkit ${format}`,
    `${SURTKIT} merge ${part} --format ${format} -o ${quote(join(context.work, `out.${format}`))}`,
  ]);
  printRace('500,000 lines', race(context, Object.fromEntries(commands)));
}

export async function collection(context) {
  const [sorted, urls] = [quote(await context.inputs.sorted()), await context.inputs.urls(1_000_000)];
  const stats = (by) => `${SURTKIT} stats ${sorted} --by ${by} --format csv`;
  printRace(
    'stats by year',
    race(context, { awk: `LC_ALL=C awk ${quote(AWK_STATS)} ${sorted}`, surtkit: stats('year') }),
  );
  printRace(
    'big.cdxj, sorted',
    race(context, {
      'surtkit stats, 3 ways': stats('year,domain,mime'),
      'surtkit sample': `${SURTKIT} sample ${sorted} --per-year 1000`,
    }),
  );

  const prefixes = new Set();
  for (const [, host, folder] of readFileSync(urls, 'utf8').matchAll(/\/\/([^/]+)(\/\w+\/)/g)) {
    if (prefixes.add(`http://(${host.split('.').reverse()},)${folder}`).size === 100_000) break;
  }
  const scope = join(context.work, 'scope.txt');
  writeFileSync(scope, [...prefixes].join('\n'));
  printRace(
    '1,000,000 URLs',
    race(context, {
      keying: `${SURTKIT} surt < ${quote(urls)}`,
      'surtkit filter-urls': `${SURTKIT} filter-urls --allow ${quote(scope)} ${quote(urls)}`,
    }),
  );
}
