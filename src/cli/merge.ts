import type { Command } from 'commander';
import { plural } from '../core/units.js';
import { mergeIndexes, type MergeOptions } from '../jobs/merge/merge.js';
import { refuseOverwriting } from '../node/output/destination.js';
import {
  addIndexReadingOptions,
  addSortedOutputOptions,
  destinationOf,
  indexReadingOptionsOf,
  repeatable,
  sortedOutputOptionsOf,
  withExamples,
  withStdin,
  type IndexReadingFlags,
  type SortedOutputFlags,
} from './options.js';
import { accessOptionsOf, addAccessOptions, type AccessFlags } from './query-options.js';
import { Reporter } from './reporter.js';
import { say } from './terminal.js';

type MergeFlags = IndexReadingFlags &
  SortedOutputFlags &
  AccessFlags & { dropArchive?: string[]; dropPrefix?: string[] };

async function run(inputs: string[], flags: MergeFlags): Promise<void> {
  refuseOverwriting(flags.output, flags.rules ?? []);
  const reporter = Reporter.for(flags);
  const options: MergeOptions = {
    ...indexReadingOptionsOf(flags),
    ...sortedOutputOptionsOf(flags),
    ...accessOptionsOf(flags),
    ...reporter.options,
    dropArchives: flags.dropArchive,
    dropPrefixes: flags.dropPrefix,
  };
  const { droppedLines, withheldLines } = await reporter.watch(
    mergeIndexes(withStdin(inputs), destinationOf(flags), options),
    () => 'merged',
  );
  if (flags.dropArchive ?? flags.dropPrefix) say(`dropped ${plural(droppedLines, 'capture')}`);
  if (withheldLines !== undefined) say(`withheld ${plural(withheldLines, 'capture')}`);
}

export function define(command: Command): void {
  command
    .description('sort, merge and convert indexes')
    .argument('<index...>', 'indexes in any format, sorted or not, or - for stdin');
  addAccessOptions(addIndexReadingOptions(addSortedOutputOptions(command)), 'write only what is allowed by')
    .option('--drop-archive <filename>', 'leave out the captures in this archive; may be repeated', repeatable)
    .option('--drop-prefix <url>', 'leave out the URLs that start so, or *.domain; may be repeated', repeatable)
    .action(run);
  withExamples(
    command,
    'surtkit merge index.cdxj new.cdxj -o index.cdxj',
    'surtkit merge old.cdx.gz -o index.idx --shard-size 1G',
    'surtkit merge index.cdxj -o index.parquet',
  );
}
