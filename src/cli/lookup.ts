import type { IndexLine } from '../cdx/line.js';
import { SurtkitError } from '../errors.js';
import type { Index } from '../lookup/open.js';
import type { Query } from '../lookup/query.js';
import { nextFilled } from '../lookup/scan.js';
import type { OutputOptions } from '../output/formats.js';
import { writeIndexLines } from '../output/write-captures.js';
import type { Command } from 'commander';
import {
  addOutputOptions,
  commaList,
  destinationOf,
  standardInput,
  withExamples,
  type OutputFlags,
} from './options.js';
import { addArchivesOption, addQueryOptions, withIndex, type QueryFlags } from './query-options.js';
import { EXIT, noteStatus } from './status.js';
import { isTerminal, say } from './terminal.js';

type Flags = QueryFlags &
  OutputOptions &
  OutputFlags & { onePerUrl?: boolean; replayUrl?: string; column?: string; showCursor?: boolean };

type Urls = AsyncIterable<string[]> | string[][];

async function printCaptures(index: Index, urls: Urls, query: Query, flags: Flags): Promise<boolean> {
  let isFound = false;
  let cursor: string | undefined;
  async function* batches(): AsyncGenerator<IndexLine[]> {
    const found: IndexLine[] = [];
    for await (const batch of urls) {
      for (const url of batch) {
        const results = index.lookup(url, query);
        for (let lines; (lines = await nextFilled(results.nextLines)); isFound = true)
          if (found.push(...lines) > 50) yield found.splice(0);
        if (Array.isArray(urls)) cursor = await results.nextCursor();
      }
      yield* [found.splice(0), []];
    }
  }
  await writeIndexLines(batches(), destinationOf(flags), { ...flags, onWarning: say });
  if (cursor && (flags.showCursor || flags.cursor || isTerminal('stderr')))
    say(`there is more; go on with --cursor ${cursor}`);
  return isFound;
}

async function run(location: string, url: string | undefined, flags: Flags): Promise<void> {
  const isBatch = url === undefined || url === '-';
  if (isBatch && flags.cursor) throw new SurtkitError('bad-option', 'a cursor belongs to one URL');
  const urls = isBatch
    ? (await import('../collection/url-list.js')).readUrlList(standardInput('URLs'), { ...flags, onWarning: say })
    : [[url]];
  const isReport = Boolean(flags.onePerUrl || flags.replayUrl);
  await withIndex(location, { ...flags, resolveRevisits: flags.resolveRevisits ?? isReport }, async (index, query) => {
    const isFound = isReport
      ? await (
          await import('../collection/link-report.js')
        ).writeLinkReport(index, urls, destinationOf(flags), { ...flags, ...query })
      : await printCaptures(index, urls, query, flags);
    if (!isFound) noteStatus(EXIT.nothing);
    if (!isFound && !isBatch && isTerminal('stderr')) say(`no captures of ${url}`);
  });
}

export function define(command: Command): void {
  command
    .description('find the captures of a URL, a prefix, a host or a domain')
    .argument('<index>', 'a sorted CDXJ or CDX, a ZipNum summary, a WACZ, a folder of those, or a URL')
    .argument('[url]', 'default: a list or CSV of URLs on stdin');
  addOutputOptions(addQueryOptions(command), 'cdxj, cdx, cdx9, json, csv or parquet (default: the lines as stored)')
    .option('--fields <names>', 'print only these fields', commaList)
    .option('--show-cursor', 'when --limit cuts the answer, say on stderr how to go on')
    .option('--cursor <cursor>', 'go on where an earlier answer stopped')
    .option('--column <heading>', 'the column that holds the URLs, in a CSV on stdin')
    .option(
      '--one-per-url',
      'one CSV or JSON row for each URL, found or not, with its earliest or closest good capture',
    )
    .option('--replay-url <template>', 'add a link to that row, as in https://replay.example/{timestamp}/{url}');
  addArchivesOption(command, 'with --resolve-revisits, read what revisits refer to from here').action(run);
  withExamples(
    command,
    'surtkit lookup index.cdxj https://example.com/page --closest 2014-01-26 --limit 1',
    "surtkit lookup index.cdxj '*.example.com' --filter status=200 -o captures.csv",
    "surtkit lookup index.cdxj --one-per-url --replay-url 'https://replay.example/{timestamp}/{url}' < links.txt",
  );
}
