import type { Command } from 'commander';
import { formatCount, plural } from '../core/units.js';
import { rekeyIndexes, type RekeyOptions } from '../jobs/rekey/rekey.js';
import {
  addIndexReadingOptions,
  addSortedOutputOptions,
  destinationOf,
  dialectOption,
  indexReadingOptionsOf,
  sortedOutputOptionsOf,
  withExamples,
  withStdin,
  type IndexReadingFlags,
  type SortedOutputFlags,
} from './options.js';
import { Reporter } from './reporter.js';
import { say } from './terminal.js';

type RekeyFlags = IndexReadingFlags & SortedOutputFlags & Pick<RekeyOptions, 'dialect'>;

async function run(inputs: string[], flags: RekeyFlags): Promise<void> {
  const reporter = Reporter.for(flags);
  const options: RekeyOptions = {
    ...indexReadingOptionsOf(flags),
    ...sortedOutputOptionsOf(flags),
    ...reporter.options,
    dialect: flags.dialect,
  };
  const { lines, changedKeys, unexplainedKeys } = await reporter.watch(
    rekeyIndexes(withStdin(inputs), destinationOf(flags), options),
  );
  const kept = unexplainedKeys > 0 ? `; kept ${formatCount(unexplainedKeys)} that no dialect explains` : '';
  say(`changed ${formatCount(changedKeys)} of ${plural(lines, 'key')}${kept}`);
}

export function define(command: Command): void {
  command
    .description('rewrite the keys of indexes into another dialect, without the archives')
    .argument('<index...>', 'indexes in any format, or - for stdin')
    .addOption(dialectOption('the dialect to write').makeOptionMandatory());
  addIndexReadingOptions(addSortedOutputOptions(command)).action(run);
  withExamples(command, 'surtkit rekey warcio.cdxj --dialect pywb -o index.cdxj');
}
