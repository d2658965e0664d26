import { Option, type Command } from 'commander';
import type { IndexLine } from '../cdx/line.js';
import { writeIndexLines } from '../formats/write-captures.js';
import { sampleLines } from '../jobs/sample/sample.js';
import type { ThreadOptions } from '../node/threads/pool.js';
import {
  addOutputOptions,
  addThreadOption,
  commaList,
  destinationOf,
  outputOptionsOf,
  pick,
  wholeNumber,
  withExamples,
  type FormatFlags,
  type OutputFlags,
} from './options.js';
import { addQueryOptions, refuseOptions, URL_OPTIONS, withIndex, type QueryFlags } from './query-options.js';
import { Reporter } from './reporter.js';
import { EXIT, noteStatus } from './status.js';

const LINES_PER_BATCH = 1000;

type SampleFlags = QueryFlags &
  FormatFlags &
  OutputFlags &
  ThreadOptions & { size: number; perYear?: number; distinctUrls?: boolean; seed?: number };

function run(location: string, url: string | undefined, flags: SampleFlags, command: Command): Promise<void> {
  if (url === undefined) refuseOptions(command, URL_OPTIONS, 'needs a URL');
  if (url === undefined && !flags.resolveRevisits) refuseOptions(command, ['dialect'], 'needs a URL');
  return withIndex(location, flags, async (index, query) => {
    async function* sample(): AsyncGenerator<IndexLine[]> {
      const lines = await sampleLines(
        index,
        {
          ...query,
          ...pick(flags, 'distinctUrls', 'seed'),
          url,
          size: flags.perYear ?? flags.size,
          perYear: flags.perYear !== undefined,
        },
        { files: index.files, threads: flags.threads },
      );
      if (lines.length === 0) noteStatus(EXIT.nothing);
      for (let start = 0; start < lines.length; start += LINES_PER_BATCH)
        yield lines.slice(start, start + LINES_PER_BATCH);
    }
    const { onDamage, onWarning } = new Reporter(false);
    await writeIndexLines(sample(), destinationOf(flags), {
      ...outputOptionsOf(flags),
      fields: flags.fields,
      onDamage,
      onWarning,
    });
  });
}

export function define(command: Command): void {
  command
    .description('draw a uniform random sample')
    .argument('<index>', 'as for lookup')
    .argument('[url]', 'draw only from what a lookup of this finds')
    .option('-n, --size <n>', 'how many to draw in all', wholeNumber, 1000)
    .addOption(new Option('--per-year <n>', 'how many to draw from each year').argParser(wholeNumber).conflicts('size'))
    .option('--distinct-urls', 'draw URLs, each by its first capture, instead of captures')
    .option('--seed <n>', 'the same seed draws the same sample (default: 0)', wholeNumber)
    .option('--fields <names>', 'print only these fields', commaList);
  addQueryOptions(
    addOutputOptions(addThreadOption(command), 'cdxj, cdx, cdx9, json, csv or parquet (default: the lines as stored)'),
  ).action(run);
  withExamples(command, 'surtkit sample index.cdxj --per-year 1000 --distinct-urls --filter status=200 -o sample.csv');
}
