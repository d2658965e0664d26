import type { Command } from 'commander';
import type { IndexLine } from '../cdx/line.js';
import { requireInteger } from '../core/errors.js';
import { impliedFormat } from '../formats/index-output.js';
import { writeIndexLines } from '../formats/write-captures.js';
import type { Index } from '../lookup/index.js';
import type { Query } from '../lookup/query.js';
import { nextFilled } from '../lookup/scan.js';
import { writeTo } from '../node/output/publication.js';
import { printableOn } from '../node/output/terminal.js';
import type { ThreadOptions } from '../node/threads/pool.js';
import type { Retriever } from '../retrieve/retriever.js';
import {
  addOutputOptions,
  addThreadOption,
  commaList,
  destinationOf,
  outputOptionsOf,
  standardInput,
  withExamples,
  type FormatFlags,
} from './options.js';
import {
  addArchivesOption,
  addContainingOption,
  addQueryOptions,
  refuseOptions,
  withIndex,
  type QueryFlags,
} from './query-options.js';
import { Reporter } from './reporter.js';
import { EXIT, noteStatus } from './status.js';
import { isTerminal, say } from './terminal.js';

interface LookupFlags extends QueryFlags, FormatFlags, ThreadOptions {
  readonly onePerUrl?: boolean;
  readonly replayUrl?: string;
  readonly column?: string;
  readonly dateColumn?: string;
  readonly keepColumns?: boolean;
  readonly showCursor?: boolean;
}

type Urls = AsyncIterable<string[]> | string[][];

/** A batch is kept small, since each line in it keeps the whole chunk in memory that it was read from. */
const LINES_PER_BATCH = 32;

async function printCaptures(index: Index, urls: Urls, query: Query, flags: LookupFlags): Promise<boolean> {
  let isFound = false;
  let cursor: string | undefined;
  let found: IndexLine[] = [];
  /** Adds lines to those found, and returns the batches that they fill. */
  function fullBatches(lines: IndexLine[]): IndexLine[][] {
    const full: IndexLine[][] = [];
    for (const line of lines) {
      found.push(line);
      if (found.length === LINES_PER_BATCH) full.push(found.splice(0));
    }
    return full;
  }
  async function* batches(): AsyncGenerator<IndexLine[]> {
    for await (const batch of urls) {
      for (const url of batch) {
        const results = index.lookup(url, query);
        for (let lines = await nextFilled(results.nextLines); lines; lines = await nextFilled(results.nextLines)) {
          isFound = true;
          for (const full of fullBatches(lines)) yield full;
        }
        // Whether more follows is learned by reading on, which in a search of text may take long.
        const isCursorWanted = flags.containing === undefined || flags.showCursor || flags.cursor;
        if (Array.isArray(urls) && isCursorWanted) cursor = await results.nextCursor();
      }
      yield found;
      found = [];
      // An empty batch tells the writer to pass on what it has, since the next URLs may be long in coming.
      yield [];
    }
  }
  const { onDamage, onWarning } = new Reporter(false);
  const options = { ...outputOptionsOf(flags), fields: flags.fields, onDamage, onWarning };
  await writeIndexLines(batches(), destinationOf(flags), options);
  if (cursor && (flags.showCursor || flags.cursor || isTerminal('stderr')))
    say(`there is more; go on with --cursor ${cursor}`);
  return isFound;
}

/** Prints the captures of a URL, on all threads if it stands for much of the index. */
async function printCapturesOf(
  index: Index,
  url: string,
  query: Omit<Query, 'signal'>,
  flags: LookupFlags,
): Promise<boolean> {
  const destination = destinationOf(flags);
  const { onDamage, onWarning } = new Reporter(false);
  const options = { ...outputOptionsOf(flags), fields: flags.fields, onDamage, onWarning };
  const isAsStored = !flags.fields && impliedFormat(destination, options) === undefined;
  // Lines that are converted are parsed on this thread, so a pass pays only if it drops some.
  const mayPay = isAsStored || (query.filter ?? query.from ?? query.to) !== undefined;
  const isWide = query.match !== undefined || url.includes('*');
  if (!mayPay || !isWide) return printCaptures(index, [[url]], query, flags);
  const { Pass } = await import('../jobs/pass/pass.js');
  const pass = await Pass.plan(index, { ...query, url }, { files: index.files, threads: flags.threads });
  if (!pass) return printCaptures(index, [[url]], query, flags);

  const { parseChunks, selectBytes } = await import('../jobs/pass/select.js');
  const selected = selectBytes(pass, () => index.lookup(url, query).nextLines);
  let isFound = false;
  async function* chunks(): AsyncGenerator<Buffer> {
    for await (const chunk of selected) {
      isFound = true;
      yield chunk;
    }
  }
  if (isAsStored) await writeTo(destination, printableOn(destination, chunks()), options);
  else await writeIndexLines(parseChunks(chunks(), pass.origin), destination, options);
  return isFound;
}

async function printPages(
  index: Index,
  urls: Urls,
  text: string,
  query: Omit<Query, 'signal'>,
  flags: LookupFlags,
): Promise<boolean> {
  const { printContaining } = await import('./containing.js');
  return printContaining(index, text, query, flags, (searching, fields) =>
    printCaptures(index, urls, searching, { ...flags, fields }),
  );
}

/** Without a URL, it reads a list from stdin. */
async function printReport(
  index: Index,
  url: string | undefined,
  query: Query,
  flags: LookupFlags,
  retriever: Retriever | undefined,
): Promise<boolean> {
  const { writeLinkReport } = await import('../jobs/links/link-report.js');
  const { readDatedList } = await import('../jobs/links/dated-list.js');
  const { column, dateColumn, replayUrl } = flags;
  const list =
    url === undefined
      ? await readDatedList(standardInput('URLs'), { column, dateColumn, onWarning: say })
      : { otherHeadings: [], batches: [[{ url, others: [] }]] };
  const keptHeadings = flags.keepColumns ? list.otherHeadings : undefined;
  const options = { ...outputOptionsOf(flags), replayUrl, retriever, keptHeadings };
  return writeLinkReport(index, list.batches, query, destinationOf(flags), options);
}

async function urlsOf(url: string | undefined, { column }: LookupFlags): Promise<Urls> {
  if (url !== undefined) return [[url]];
  const { readUrlList } = await import('../jobs/links/url-list.js');
  return readUrlList(standardInput('URLs'), { column, onWarning: say });
}

function refuseIdleOptions(command: Command, flags: LookupFlags, isBatch: boolean, isReport: boolean): void {
  if (isBatch) refuseOptions(command, ['cursor', 'show-cursor'], 'belongs to one URL, not to a list');
  else refuseOptions(command, ['column', 'date-column', 'keep-columns'], 'is for a list on stdin, not for one URL');
  if (isReport)
    refuseOptions(
      command,
      ['limit', 'cursor', 'show-cursor', 'fields', 'legend', 'containing'],
      'does not go with one row per URL',
    );
  else if (!flags.resolveRevisits && flags.containing === undefined)
    refuseOptions(command, ['archives'], 'needs --resolve-revisits or --containing');
  if (!isReport) refuseOptions(command, ['date-column', 'keep-columns'], 'needs --one-per-url');
}

async function run(location: string, given: string | undefined, flags: LookupFlags, command: Command): Promise<void> {
  const url = given === '-' ? undefined : given;
  const isReport = Boolean(flags.onePerUrl || flags.replayUrl);
  refuseIdleOptions(command, flags, url === undefined, isReport);
  requireInteger('threads', flags.threads, 1);
  const resolveRevisits = flags.resolveRevisits ?? isReport;
  await withIndex(location, { ...flags, resolveRevisits }, async (index, query, retriever) => {
    let isFound: boolean;
    if (isReport) isFound = await printReport(index, url, query, flags, retriever);
    else if (flags.containing !== undefined)
      isFound = await printPages(index, await urlsOf(url, flags), flags.containing, query, flags);
    else if (url === undefined) isFound = await printCaptures(index, await urlsOf(url, flags), query, flags);
    else isFound = await printCapturesOf(index, url, query, flags);
    if (isFound) return;
    noteStatus(EXIT.nothing);
    if (url !== undefined && isTerminal('stderr'))
      say(`no captures of ${url}${flags.containing === undefined ? '' : ' with that text'}`);
  });
}

export function define(command: Command): void {
  command
    .description('find the captures of a URL, a prefix, a host or a domain')
    .argument(
      '<index>',
      'a sorted CDXJ or CDX, a ZipNum summary, a WACZ, a folder of those, a URL, or cdx+URL for a server',
    )
    .argument('[url]', 'default: a list or CSV of URLs on stdin');
  addOutputOptions(
    addThreadOption(addContainingOption(addQueryOptions(command))),
    'cdxj, cdx, cdx9, json, csv or parquet (default: the lines as stored)',
  )
    .option('--fields <names>', 'print only these fields', commaList)
    .option('--show-cursor', 'when --limit cuts the answer, say on stderr how to go on')
    .option('--cursor <cursor>', 'go on where an earlier answer stopped')
    .option('--column <heading>', 'the column that holds the URLs, in a CSV on stdin')
    .option(
      '--one-per-url',
      'one CSV or JSON row for each URL, found or not, with its earliest or closest good capture',
    )
    .option('--date-column <heading>', 'for that row, take the capture closest to the date in this column')
    .option('--keep-columns', "add the list's other columns to that row")
    .option('--replay-url <template>', 'add a link to that row, as in https://replay.example/{timestamp}/{url}');
  addArchivesOption(command, 'with --containing, --resolve-revisits or --one-per-url, read records from here').action(
    run,
  );
  withExamples(
    command,
    'surtkit lookup index.cdxj https://example.com/page --closest 2014-01-26 --limit 1',
    "surtkit lookup index.cdxj '*.example.com' --filter status=200 -o captures.csv",
    `surtkit lookup index.cdxj '*.example.com' --containing '"sea level"'`,
    "surtkit lookup index.cdxj --one-per-url --replay-url 'https://replay.example/{timestamp}/{url}' < links.txt",
  );
}
