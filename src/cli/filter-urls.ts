import type { Command } from 'commander';
import { formatCount, plural } from '../core/units.js';
import { Scope } from '../jobs/links/scope.js';
import { UrlFilter } from '../jobs/links/url-filter.js';
import { readUrlList } from '../jobs/links/url-list.js';
import type { Index } from '../lookup/index.js';
import type { Query } from '../lookup/query.js';
import { writeTo } from '../node/output/publication.js';
import { destinationOf, repeatable, standardInput, withExamples, withStdin, type OutputFlags } from './options.js';
import { addQueryOptions, queryOf, refuseOptions, URL_OPTIONS, withIndex, type QueryFlags } from './query-options.js';
import { EXIT, noteStatus } from './status.js';
import { say } from './terminal.js';

type FilterUrlsFlags = QueryFlags &
  OutputFlags & {
    allow?: string[];
    deny?: string[];
    unique?: boolean;
    missingFrom?: string;
    since?: string;
    column?: string;
  };

/** The options that say which index is searched, or which of its captures count. */
const INDEX_OPTIONS = [
  ...['since', 'from', 'to', 'filter', 'resolve-revisits', ...URL_OPTIONS],
  ...['also', 'shards-at', 'timeout', 'retries', 'rules', 'user'],
];

async function filter(
  files: string[],
  flags: FilterUrlsFlags,
  missingFrom: Index | undefined,
  query: Query,
): Promise<void> {
  const allow = flags.allow && (await Scope.read(flags.allow, say));
  const deny = flags.deny && (await Scope.read(flags.deny, say));
  const urlFilter = new UrlFilter({
    ...query,
    from: flags.since ?? query.from,
    allow,
    deny,
    unique: flags.unique,
    missingFrom,
  });
  async function* chunks(): AsyncGenerator<Buffer> {
    for (const input of files.length > 0 ? withStdin(files) : [standardInput('files of URLs')]) {
      for await (const urls of readUrlList(input, { column: flags.column, onWarning: say })) {
        const kept = await urlFilter.keep(urls);
        if (kept.length > 0) yield Buffer.from(`${kept.join('\n')}\n`);
      }
    }
  }
  await writeTo(destinationOf(flags), chunks(), { onWarning: say });
  say(describeCounts(urlFilter));
  if (urlFilter.counts.kept === 0) noteStatus(EXIT.nothing);
}

function describeCounts({ counts }: UrlFilter): string {
  const parts = [`kept ${formatCount(counts.kept)} of ${plural(counts.read, 'URL')}`];
  if (counts.outOfScope > 0) parts.push(`${formatCount(counts.outOfScope)} out of scope`);
  if (counts.repeated > 0) parts.push(`${formatCount(counts.repeated)} repeated`);
  if (counts.archived > 0) parts.push(`${formatCount(counts.archived)} already archived`);
  return parts.join('; ');
}

function run(files: string[], flags: FilterUrlsFlags, command: Command): Promise<void> {
  refuseOptions(command, ['closest', 'reverse', 'limit', 'collapse'], 'does not change whether a URL has a capture');
  if (flags.since !== undefined) refuseOptions(command, ['from'], 'means the same as --since; give one of them');
  if (flags.missingFrom !== undefined)
    return withIndex(flags.missingFrom, flags, (index, query) => filter(files, flags, index, query));
  refuseOptions(command, INDEX_OPTIONS, 'says which captures count, so it needs --missing-from');
  if (!flags.unique) refuseOptions(command, ['dialect'], 'needs --unique or --missing-from');
  return filter(files, flags, undefined, queryOf(flags));
}

export function define(command: Command): void {
  command
    .description('keep the URLs of a list that are in scope, distinct, or not yet archived')
    .argument('[file...]', 'text with one URL to a line, or CSV with a URL column (default: stdin)')
    .option('-o, --output <file>', 'write here, whole or not at all (default: stdout)')
    .option('--column <heading>', 'the column that holds the URLs')
    .option(
      '--allow <file>',
      'keep only what these hosts, URLs or Heritrix SURT prefixes cover; may be repeated',
      repeatable,
    )
    .option('--deny <file>', 'drop what these cover; may be repeated', repeatable)
    .option('--unique', 'keep only the first URL with each key')
    .option('--missing-from <index>', 'keep only URLs with no capture here')
    .option('--since <time>', 'count only captures from this time on');
  addQueryOptions(command).action(run);
  withExamples(
    command,
    'surtkit filter-urls links.csv --allow scope.txt --unique',
    'surtkit filter-urls urls.txt --missing-from index.cdxj --since 2024 --filter status=200',
  );
}
