import { basename } from 'node:path';
import type { Command } from 'commander';
import { choose, requireInteger } from '../core/errors.js';
import { impliedFormat } from '../formats/index-output.js';
import { STATS_FORMATS } from '../jobs/stats/stats-formats.js';
import { statsOf, type StatsOptions } from '../jobs/stats/stats.js';
import { checkOutput } from '../node/output/destination.js';
import { writeTo } from '../node/output/publication.js';
import type { ThreadOptions } from '../node/threads/pool.js';
import { displayName } from '../source/location.js';
import {
  addThreadOption,
  byteSize,
  commaList,
  destinationOf,
  lowerCase,
  pick,
  remoteOptionsOf,
  sortOptionsOf,
  wholeNumber,
  withExamples,
  type OutputFlags,
} from './options.js';
import {
  addArchivesOption,
  addContainingOption,
  addQueryOptions,
  refuseOptions,
  URL_OPTIONS,
  withIndex,
  type QueryFlags,
} from './query-options.js';
import { Reporter } from './reporter.js';
import { EXIT, noteStatus } from './status.js';
import { isTerminal } from './terminal.js';

type StatsFlags = QueryFlags &
  Pick<StatsOptions, 'by' | 'memory' | 'tempDir'> &
  OutputFlags &
  ThreadOptions & { format?: string; top: number };

function run(location: string, url: string | undefined, flags: StatsFlags, command: Command): Promise<void> {
  if (url === undefined) refuseOptions(command, URL_OPTIONS, 'needs a URL');
  if (url === undefined && !flags.resolveRevisits) refuseOptions(command, ['dialect'], 'needs a URL');
  const { containing } = flags;
  if (containing === undefined && !flags.resolveRevisits)
    refuseOptions(command, ['archives'], 'needs --containing or --resolve-revisits');
  const destination = destinationOf(flags);
  if (typeof destination === 'string') checkOutput(destination);
  const name =
    flags.format ?? impliedFormat(destination, {}) ?? (/\.html?$/i.test(flags.output ?? '') ? 'html' : 'table');
  const format = choose('format', STATS_FORMATS, name);
  const isData = name === 'csv' || name === 'json';
  if (isData) refuseOptions(command, ['top'], `is for a table or report; ${name} has all groups`);
  requireInteger('top', flags.top, 1);
  return withIndex(location, flags, async (index, query) => {
    const by = flags.by ?? (isData ? [] : ['year']);
    const reporter = Reporter.for(flags);
    const reading = { ...pick(flags, 'archives', 'threads'), ...remoteOptionsOf(flags), ...reporter.options };
    const options = { ...query, ...sortOptionsOf(flags), ...reading, url, by, containing };
    const stats = await reporter.watch(statsOf(index, options, { files: index.files, threads: flags.threads }));
    const subject = containing === undefined ? (url ?? 'Captures') : `${url ?? 'Pages'} containing ${containing}`;
    const title = `${subject} in ${basename(displayName(location))}`;
    const hasBars = typeof destination !== 'string' && isTerminal('stdout');
    await writeTo(destination, await format(stats, { top: flags.top, hasBars, title }));
    if (stats.total.captures === 0) noteStatus(EXIT.nothing);
  });
}

export function define(command: Command): void {
  command
    .description('count captures, URLs, hosts and bytes')
    .argument('<index>', 'as for lookup')
    .argument('[url]', 'count only what a lookup of this finds')
    .option(
      '--by <dimensions>',
      'any of year, month, day, host, domain, suffix, mime, status, filename (default: year in a table or report)',
      (text, earlier?: string[]) => commaList(text.toLowerCase(), earlier),
    )
    .option('--format <name>', 'table (default), csv, json or html', lowerCase)
    .option('--top <n>', 'how many groups of each period a table or report shows', wholeNumber, 25)
    .option('-o, --output <file>', 'write here; the name implies a format (default: stdout)')
    .option('--memory <size>', 'about how much memory sorting the groups may use (default: 64M)', byteSize)
    .option('--temp-dir <folder>', 'where that spills to');
  addContainingOption(addQueryOptions(addThreadOption(command)));
  addArchivesOption(command, 'with --containing or --resolve-revisits, read records from here').action(run);
  withExamples(
    command,
    'surtkit stats index.cdxj --by year,suffix',
    "surtkit stats index.cdxj '*.example.com' --by mime -o report.html",
    'surtkit stats index.cdxj --containing glacier --by year -o glacier.html',
  );
}
