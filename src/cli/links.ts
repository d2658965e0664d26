import { once } from 'node:events';
import { Option, type Command } from 'commander';
import { SurtkitError } from '../core/errors.js';
import { formatCount, plural } from '../core/units.js';
import { writeChecks } from '../jobs/links/check/check-output.js';
import { readDatedList, type DatedListOptions } from '../jobs/links/dated-list.js';
import { checkLinks, listLinks, repairLinks, saveLinks, watchLinks } from '../jobs/links/entry.js';
import type { DatedUrl, LinkCheck, SaveSummary } from '../jobs/links/options.js';
import { refuseOverwriting } from '../node/output/destination.js';
import { writeTo } from '../node/output/publication.js';
import { printableOn } from '../node/output/terminal.js';
import { commandRunner } from './exec.js';
import {
  addFetchingOptions,
  addIndexOptions,
  fetchingOptionsOf,
  INDEX_FLAGS,
  sayOfLink,
  seconds,
  withLinkIndex,
} from './link-options.js';
import type { FetchingFlags, LinkIndexFlags } from './link-options.js';
import { destinationOf, lowerCase, standardInput, withExamples, withStdin, type OutputFlags } from './options.js';
import { refuseOptions } from './query-options.js';
import { EXIT, noteStatus, stopRequested } from './status.js';
import { say } from './terminal.js';

const SECONDS_PER_DAY = 86_400;

type ListFlags = Pick<DatedListOptions, 'column' | 'dateColumn'>;

interface SaveFlags extends FetchingFlags, ListFlags {
  readonly output: string;
  readonly recent?: number;
  readonly watch?: boolean;
  readonly exec?: string;
}

interface CheckFlags extends FetchingFlags, LinkIndexFlags, ListFlags, OutputFlags {
  readonly format?: string;
}

interface RepairFlags extends FetchingFlags, LinkIndexFlags {
  readonly replayUrl: string;
  readonly write?: boolean;
}

/** Opens a list, so that a wrong name or column is told before anything is made or fetched. */
async function listed(file: string | undefined, options: DatedListOptions): Promise<AsyncIterable<DatedUrl>> {
  const input = file === undefined || file === '-' ? standardInput('a list of URLs') : file;
  const { batches } = await readDatedList(input, { ...options, onWarning: say });
  async function* urls(): AsyncGenerator<DatedUrl> {
    let isEmpty = true;
    for await (const rows of batches) {
      isEmpty &&= rows.length === 0;
      yield* rows;
    }
    if (!isEmpty) return;
    say('the list holds no URL');
    noteStatus(EXIT.nothing);
  }
  return urls();
}

/** The first SIGINT or SIGTERM aborts this, with the exit status that stands for that signal. */
function stopSignal(): AbortSignal {
  const stopping = new AbortController();
  const signals = ['SIGINT', 'SIGTERM'].map((name) => once(process, name) as Promise<[string, number]>);
  void Promise.all([Promise.race(signals), stopRequested()]).then(([[, number]]) => stopping.abort(128 + number));
  return stopping.signal;
}

async function list(files: string[], flags: OutputFlags): Promise<void> {
  refuseOverwriting(flags.output, files);
  const urls: string[] = [];
  for await (const url of listLinks(files.length > 0 ? withStdin(files) : standardInput('documents'))) urls.push(url);
  const destination = destinationOf(flags);
  await writeTo(destination, printableOn(destination, [Buffer.from(urls.map((url) => `${url}\n`).join(''))]));
  if (urls.length > 0) return;
  say('found no http(s) link');
  noteStatus(EXIT.nothing);
}

function describeSaving({ saved, unchanged, skipped, failed, failedParts }: SaveSummary): string {
  const others = Object.entries({ unchanged, 'saved recently': skipped, failed });
  const parts = others.filter(([, count]) => count > 0).map(([name, count]) => `${formatCount(count)} ${name}`);
  if (failedParts > 0) parts.push(`${plural(failedParts, 'part')} failed`);
  return [`${plural(saved, 'URL')} saved`, ...parts].join('; ');
}

async function save(file: string | undefined, flags: SaveFlags): Promise<void> {
  const { output, column, exec, recent } = flags;
  const options = { ...fetchingOptionsOf(flags), recent, onWarc: exec === undefined ? undefined : commandRunner(exec) };
  if (flags.watch) {
    if (file === undefined || file === '-') throw new SurtkitError('bad-option', '--watch needs the name of a file');
    const onSaved = (summary: SaveSummary): void => say(describeSaving(summary));
    return watchLinks(file, output, { ...options, column, onSaved, signal: stopSignal() });
  }
  const links = await listed(file, { column });
  const signal = stopSignal();
  const summary = await saveLinks(links, output, { ...options, signal }).catch((error: unknown) => {
    if (!signal.aborted || error !== signal.reason) throw error;
    say('stopped; what was saved is in the collection, and the next run skips it');
    process.exit(signal.reason as number);
  });
  say(describeSaving(summary));
  if (summary.failed > 0) noteStatus(EXIT.nothing);
  if (summary.failedParts > 0) noteStatus(EXIT.damaged);
  if (summary.failedWarcs > 0) noteStatus(EXIT.error);
}

/** Passes results on, and tells what their columns cannot. */
async function* noted(checks: AsyncIterable<LinkCheck>): AsyncGenerator<LinkCheck> {
  for await (const check of checks) {
    const { url, state, status, reason, comparisonFailure } = check;
    if (reason !== undefined) noteStatus(EXIT.nothing);
    if (state === 'error' && (status ?? 0) < 400) sayOfLink(`${url}: ${reason}`);
    if (comparisonFailure !== undefined) {
      say(`${url} could not be compared: ${comparisonFailure}`);
      noteStatus(EXIT.damaged);
    }
    yield check;
  }
}

async function check(file: string | undefined, flags: CheckFlags, command: Command): Promise<void> {
  if (flags.index === undefined) refuseOptions(command, INDEX_FLAGS, 'needs --index');
  refuseOverwriting(flags.output, [file]);
  const links = await listed(file, {
    column: flags.column,
    dateColumn: flags.dateColumn,
    usualDateColumn: 'timestamp',
  });
  return withLinkIndex(flags, (options) =>
    writeChecks(noted(checkLinks(links, options)), destinationOf(flags), flags.format),
  );
}

function repair(files: string[], flags: RepairFlags): Promise<void> {
  const { replayUrl, write } = flags;
  return withLinkIndex(flags, async (options) => {
    const documents = await repairLinks(files, { ...options, index: options.index!, replayUrl, write });
    let repaired = 0;
    for (const { file, links } of documents) {
      const unarchived = links.filter(({ replacement }) => replacement === undefined);
      for (const { url, line } of unarchived) say(`${file}, line ${line}: ${url} is dead, and has no capture`);
      if (unarchived.length > 0) noteStatus(EXIT.nothing);
      repaired += links.length - unarchived.length;
    }
    if (!write)
      await writeTo(
        process.stdout,
        printableOn(
          process.stdout,
          documents.map(({ diff }) => diff),
        ),
      );
    say(`${plural(repaired, 'link')} ${write ? 'repaired' : 'can be repaired'}`);
  });
}

const columnOption = (): Option => new Option('--column <heading>', 'the column that holds the URLs');

export function define(command: Command): void {
  command.description('look after links: list, save, check and repair them');
  command
    .command('list')
    .description('print the http(s) links of documents, each once')
    .argument('[file...]', 'Markdown, HTML, bookmark exports, CSV, plain text, or folders of those (default: stdin)')
    .option('-o, --output <file>', 'write here, whole or not at all (default: stdout)')
    .action(list);

  const saving = command
    .command('save')
    .description('fetch pages with their styles, images and fonts into a collection')
    .argument('[list]', 'text with one URL to a line, or CSV with a URL column (default: stdin)')
    .requiredOption('-o, --output <folder>', 'the collection, which is made if there is none')
    .addOption(columnOption())
    .option(
      '--recent <days>',
      'skip what was saved within so many days (default: 7)',
      (text) => SECONDS_PER_DAY * seconds(text),
    )
    .option('--watch', 'go on, and save each URL that is added to the list')
    .option('--exec <command>', 'run this with the path of each finished WARC as its last argument, and no shell');
  addFetchingOptions(saving).action(save);

  const checking = command
    .command('check')
    .description('say of each URL whether it is ok, moved, missing or gone, and whether its text has changed')
    .argument('[list]', 'a list or CSV of URLs, or the output of sample (default: stdin)')
    .option('-o, --output <file>', 'write here, whole or not at all; the name implies a format (default: stdout)')
    .option('--format <name>', 'csv (default), json or html', lowerCase)
    .addOption(columnOption())
    .option('--date-column <heading>', 'the column that holds the dates (default: timestamp)')
    .option('--index <index>', 'compare each page with its capture here');
  addFetchingOptions(addIndexOptions(checking)).action(check);

  const repairing = command
    .command('repair')
    .description('replace dead links with links to their captures, and print the changes as a diff')
    .argument('<file...>', 'Markdown, HTML, bookmark exports, plain text, or folders of those')
    .requiredOption('--index <index>', 'where the captures are')
    .requiredOption('--replay-url <template>', 'the new links, as in https://replay.example/{timestamp}/{url}')
    .option('--write', 'change the files, and print no diff');
  addFetchingOptions(addIndexOptions(repairing)).action(repair);
  withExamples(
    command,
    'surtkit links list posts/ | surtkit links save -o web/',
    'surtkit links list posts/ | surtkit links check --index web/ -o report.html',
    "surtkit links repair posts/ --index web/ --replay-url 'https://archive.example/web/{timestamp}/{url}' --write",
  );
}
