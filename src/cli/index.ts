import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { Option, type Command } from 'commander';
import { SurtkitError, type Damage } from '../core/errors.js';
import { plural } from '../core/units.js';
import type { ArchiveInput } from '../indexer/index-inputs.js';
import type { IndexSummary } from '../indexer/tally.js';
import { writeIndex, type WriteIndexOptions } from '../jobs/index/index-archives.js';
import { readInputList } from '../jobs/index/inputs.js';
import type { PackageMetadata } from '../jobs/package/package-zip.js';
import { checkOutput, isPackageName, refuseOverwriting } from '../node/output/destination.js';
import { writeTo } from '../node/output/publication.js';
import { addCaptureOptions, captureOptionsOf, type CaptureFlags } from './capture-options.js';
import { tuneEngine } from './engine.js';
import {
  addSortedOutputOptions,
  destinationOf,
  pick,
  sortedOutputOptionsOf,
  withExamples,
  withStdin,
  type SortedOutputFlags,
} from './options.js';
import { Reporter } from './reporter.js';
import { EXIT, noteStatus } from './status.js';
import { say } from './terminal.js';

interface IndexFlags extends CaptureFlags, SortedOutputFlags, PackageMetadata {
  readonly inputList?: string;
  readonly report?: string;
  readonly sort?: boolean;
  readonly cdx09?: boolean;
  readonly cdx11?: boolean;
  readonly compress?: string;
}

const CDXJ_INDEXER_FLAGS = new Map([
  ['-rf', '--replace-fields'],
  ['-11', '--cdx11'],
  ['-9', '--cdx09'],
]);

/** Rewrites cdxj-indexer's short flags, such as `-rf`, which commander cannot parse, to their long forms. */
export const rewrite = (args: string[]): string[] =>
  args.map((arg) => CDXJ_INDEXER_FLAGS.get(arg) ?? arg.replace(/^-rf=/, '--replace-fields='));

const isFolder = (path: string): boolean =>
  /[/\\]$/.test(path) || statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;

const describe = ({ captures, archives }: IndexSummary): string =>
  `${plural(captures, 'capture')} from ${plural(archives, 'archive')}`;

async function gatherInputs(given: string[], { inputList }: IndexFlags): Promise<(string | NodeJS.ReadStream)[]> {
  const listed = inputList === undefined ? [] : await readInputList(withStdin([inputList])[0]);
  const inputs = withStdin([...given, ...listed]);
  if (inputs.length === 0)
    throw new SurtkitError('bad-option', 'name an archive, a folder, or - for stdin; see --help');
  return inputs;
}

/** Refuses outputs that would overwrite each other or the list of inputs. */
function checkOutputs({ inputList, output, report, compress }: IndexFlags): void {
  const outputs = [output, report, compress].flatMap((path) =>
    path === undefined || path === '-' ? [] : [resolve(path)],
  );
  if (new Set(outputs).size < outputs.length)
    throw new SurtkitError('bad-option', 'the index, its data file and the report need a name each');
  if (report !== undefined) checkOutput(report);
  for (const path of outputs) refuseOverwriting(path, [inputList === '-' ? '/dev/stdin' : inputList]);
}

function metadataOf({ output = '', ...flags }: IndexFlags): PackageMetadata {
  const isGiven = flags.title !== undefined || flags.description !== undefined;
  if (isGiven && !isPackageName(output))
    throw new SurtkitError('bad-option', '--title and --description are for an output that ends in .wacz');
  return pick(flags, 'title', 'description');
}

function formatOf({ cdx11, cdx09, format }: IndexFlags): WriteIndexOptions['format'] {
  if (cdx11) return 'cdx';
  return cdx09 ? 'cdx9' : format;
}

async function updateFolder(
  inputs: ArchiveInput[],
  folder: string,
  options: WriteIndexOptions,
  reporter: Reporter,
): Promise<void> {
  const { updateIndexes } = await import('../jobs/index/update-indexes.js');
  const { failures } = await reporter.watch(
    updateIndexes(inputs, folder, options),
    (summary) => `${describe(summary)}; ${summary.skipped} up to date`,
  );
  for (const { message } of failures) say(message);
  if (failures.length > 0) noteStatus(EXIT.error);
}

async function run(given: string[], flags: IndexFlags): Promise<void> {
  tuneEngine();
  const { output, report } = flags;
  const inputs = await gatherInputs(given, flags);
  checkOutputs(flags);
  const reporter = Reporter.for(flags);
  const damage: Damage[] = [];
  const options: WriteIndexOptions & PackageMetadata = {
    ...metadataOf(flags),
    ...captureOptionsOf(flags),
    ...sortedOutputOptionsOf(flags),
    ...reporter.options,
    format: formatOf(flags),
    sort: flags.sort,
    dataFile: flags.compress,
    digestBlocks: flags.digestRecords,
    onDamage(range) {
      if (report !== undefined) damage.push(range);
      if (!flags.strict) reporter.onDamage(range);
    },
  };
  const writeReport = async (): Promise<void> => {
    if (report !== undefined) await writeTo(report, [Buffer.from(`${JSON.stringify(damage, undefined, 1)}\n`)]);
  };

  try {
    if (output !== undefined && isFolder(output)) await updateFolder(inputs, output, options, reporter);
    else await reporter.watch(writeIndex(inputs, destinationOf(flags), options), describe);
  } catch (error) {
    if (flags.strict && damage.length > 0) await writeReport();
    throw error;
  }
  await writeReport();
}

export function define(command: Command): void {
  command
    .description('index WARC, ARC and WACZ files and saved pages, or package WARCs as a WACZ')
    .argument('[input...]', 'files, folders, https:// and s3:// URLs, or - for stdin')
    .option('--input-list <file>', 'read more inputs from here, one to a line');
  addCaptureOptions(addSortedOutputOptions(command))
    .option('--report <file>', 'also list the damaged ranges here, as JSON')
    .option('-s, --sort', 'sort the lines, as is the default')
    .option('--no-sort', 'keep the order of the archives; such an index cannot be searched')
    .addOption(new Option('--cdx11', 'the same as --format cdx; also -11').conflicts('cdx09'))
    .option('--cdx09', 'the same as --format cdx9; also -9')
    .option('-c, --compress <file>', 'write ZipNum blocks here, and their !meta summary to the output')
    .option('--title <text>', 'the title of a WACZ')
    .option('--description <text>', 'a longer text about a WACZ')
    .action(run);
  withExamples(
    command,
    'surtkit index crawl/*.warc.gz -o index.cdxj',
    'surtkit index crawl/ -o index.idx --report damage.json',
    'surtkit index crawl/ -o site.wacz    (the archives, their index and a list of pages, for ReplayWeb.page)',
    'surtkit index --input-list warcs.txt -o indexes/    (one index each; a second run reads only what changed)',
  );
}
