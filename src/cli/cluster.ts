import { Option, type Command } from 'commander';
import type { ClusterJob } from '../cluster/job.js';
import { submitJob } from '../cluster/submit.js';
import { requireInteger } from '../core/errors.js';
import { CaptureBuilder } from '../indexer/capture-builder.js';
import { addCaptureOptions, captureOptionsOf, type CaptureFlags } from './capture-options.js';
import { byteSize, pick, wholeNumber, withExamples } from './options.js';
import { EXIT, noteStatus } from './status.js';

type ClusterFlags = Pick<ClusterJob, 'mode' | 'shards' | 'batchSize'> &
  CaptureFlags & { output: string; master?: string; node?: string; lines?: number };

async function run(list: string, sparkOptions: string[], flags: ClusterFlags, command: Command): Promise<void> {
  const { output, master, node, lines } = flags;
  if ('headers' in flags)
    command.error('--header cannot be used here, since Spark shows the arguments of a job to others');
  if (flags.mode === 'rekey' && flags.dialect === undefined) command.error('--mode rekey needs --dialect');
  if (flags.mode === 'merge' && flags.dialect !== undefined)
    command.error('a merge keeps keys as they are; use --mode rekey');
  requireInteger('shards', flags.shards, 1);
  requireInteger('lines', lines, 1);
  requireInteger('the batch size', flags.batchSize, 1);
  const job: ClusterJob = {
    ...pick(flags, 'mode', 'shards', 'batchSize'),
    ...captureOptionsOf(flags),
    linesPerBlock: lines,
  };
  // Constructing a builder validates the options, so that bad ones fail before Spark starts.
  new CaptureBuilder(job);
  const stopping = new AbortController();
  process.on('exit', () => stopping.abort());
  const hasDamage = await submitJob(list, output, job, { master, node, sparkOptions, signal: stopping.signal });
  if (hasDamage) noteStatus(EXIT.damaged);
}

export function define(command: Command): void {
  command
    .description('index, merge or rekey on Apache Spark, into one ZipNum')
    .argument('<input-list>', 'a file with one shared path or URL to a line')
    .argument('[spark-options...]', 'after --, for spark-submit')
    .requiredOption('-o, --output <folder>', 'a folder that all machines share')
    .option('--master <url>', "Spark's master (default: as Spark is configured)")
    .addOption(
      new Option('--mode <name>', 'index archives (default), or merge or rekey indexes').choices([
        'index',
        'merge',
        'rekey',
      ]),
    )
    .option(
      '--shards <n>',
      'how many shards (default: one for each 50 GB of archives or 10 GB of indexes)',
      wholeNumber,
    )
    .option('-l, --lines <n>', 'lines in a block (default: 3000)', wholeNumber)
    .option('--batch-size <size>', 'the input of one task (default: up to 4G)', byteSize)
    .option('--node <program>', 'Node on the executors (default: node)');
  addCaptureOptions(command).action(run);
  withExamples(
    command,
    'surtkit cluster warcs.txt -o /shared/index --master spark://head:7077 -- --executor-memory 4g',
    'surtkit cluster indexes.txt -o /shared/new --mode rekey --dialect pywb --master yarn',
  );
}
