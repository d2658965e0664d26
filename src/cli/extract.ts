import type { Command } from 'commander';
import { plural } from '../core/units.js';
import { extractCaptures } from '../jobs/extract/extract.js';
import { readUrlList } from '../jobs/links/url-list.js';
import { tuneEngine } from './engine.js';
import { addThreadOption, pick, remoteOptionsOf, standardInput, withExamples } from './options.js';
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
import { say } from './terminal.js';

interface ExtractFlags extends QueryFlags {
  readonly output: string;
  readonly column?: string;
  readonly all?: boolean;
  readonly verify: boolean;
  readonly threads?: number;
}

async function* urlsOnStdin({ column }: ExtractFlags): AsyncGenerator<string> {
  let count = 0;
  for await (const urls of readUrlList(standardInput("URLs, or '*' for all"), { column, onWarning: say })) {
    count += urls.length;
    yield* urls;
  }
  if (count === 0) say("the list on stdin has no URL; to extract everything, give '*' as the URL");
}

async function run(location: string, url: string | undefined, flags: ExtractFlags, command: Command): Promise<void> {
  tuneEngine();
  const isList = url === undefined || url === '-';
  if (!isList) refuseOptions(command, ['column'], 'is for a list on stdin, not for one URL');
  await withIndex(location, flags, async (index, query) => {
    const reporter = Reporter.for(flags);
    const extracting = extractCaptures(index, flags.output, {
      ...query,
      ...pick(flags, 'resolveRevisits', 'archives', 'containing', 'all', 'verify', 'threads'),
      ...remoteOptionsOf(flags),
      ...reporter.options,
      url: isList ? urlsOnStdin(flags) : url,
    });
    const { selected } = await reporter.watch(extracting, ({ written }) => `${plural(written, 'item')} written`);
    if (selected > 0) return;
    say('nothing matched, so nothing was written');
    noteStatus(EXIT.nothing);
  });
}

export function define(command: Command): void {
  command
    .description('write captures out as a WARC, a WACZ, the text of pages, or files')
    .argument('<index>', 'as for lookup')
    .argument('[url]', "a URL or a pattern, or '*' for all (default: a list or CSV of URLs on stdin)")
    .requiredOption('-o, --output <name>', 'a new .warc.gz or .wacz, a .jsonl, or a new FOLDER/')
    .option('--all', 'write every capture to a folder, not just the latest good one of each URL')
    .option('--no-verify', 'do not check records against their own digests')
    .option('--column <heading>', 'the column that holds the URLs, in a CSV on stdin');
  addArchivesOption(
    addThreadOption(addContainingOption(addQueryOptions(command))),
    'where the archives are (default: beside the index)',
  ).action(run);
  withExamples(
    command,
    "surtkit extract index.cdxj '*.example.com' --archives crawl/ -o example.warc.gz",
    "surtkit extract site.wacz '*' --filter mime:pdf -o documents/",
    'surtkit extract index.cdxj -o pages.jsonl < urls.txt',
  );
}
