import { once } from 'node:events';
import type { Command } from 'commander';
import { formatCdxj } from '../cdx/cdxj.js';
import type { CollectionStatus } from '../collection/status.js';
import { SurtkitError } from '../core/errors.js';
import { formatBytes, formatCount, plural } from '../core/units.js';
import { addToCollection } from '../jobs/collection/add.js';
import { removeFromCollection } from '../jobs/collection/remove.js';
import { collectionStatus, compactCollection } from '../jobs/collection/upkeep.js';
import { writeTo } from '../node/output/publication.js';
import { addCaptureOptions, captureOptionsOf, type CaptureFlags } from './capture-options.js';
import { addThreadOption, pick, withExamples } from './options.js';
import {
  addArchivesOption,
  addQueryOptions,
  queryOf,
  refuseOptions,
  URL_OPTIONS,
  type QueryFlags,
} from './query-options.js';
import { Reporter } from './reporter.js';
import { EXIT, noteStatus } from './status.js';
import { printable, say } from './terminal.js';

const UNFIT_FOR_REMOVAL = ['also', 'resolve-revisits', 'shards-at', 'rules', 'user', 'header', 'timeout', 'retries'];

interface AddFlags extends CaptureFlags {
  readonly restore?: boolean;
  readonly base?: boolean;
  readonly archives?: string[];
  readonly threads?: number;
}

interface RemoveFlags extends QueryFlags {
  readonly archive?: string;
  readonly dryRun?: boolean;
  readonly orphans: boolean;
}

async function add(folder: string, inputs: string[], flags: AddFlags): Promise<void> {
  const reporter = Reporter.for({ output: folder });
  const { dirRoot, ...indexing } = captureOptionsOf(flags);
  if (dirRoot !== undefined)
    throw new SurtkitError('bad-option', 'a collection names its archives itself, so --dir-root does not apply');
  const options = { ...indexing, ...pick(flags, 'restore', 'base', 'archives', 'threads'), ...reporter.options };
  const { withheld } = await reporter.watch(
    addToCollection(folder, inputs, options),
    ({ captures, skipped }) => `${plural(captures, 'capture')} added; ${plural(skipped, 'archive')} there already`,
  );
  if (withheld > 0) say(`left out ${plural(withheld, 'capture')} that had been removed; --restore brings them back`);
}

async function remove(folder: string, url: string | undefined, flags: RemoveFlags, command: Command): Promise<void> {
  refuseOptions(command, UNFIT_FOR_REMOVAL, 'does not apply to a removal');
  if (url === undefined) refuseOptions(command, URL_OPTIONS, 'needs a URL');
  const { captures } = await removeFromCollection(folder, {
    ...queryOf(flags),
    ...pick(flags, 'archive', 'dryRun'),
    url,
    onCapture: (capture) => process.stdout.write(`${printable(formatCdxj(capture))}\n`),
    onOrphan: flags.orphans
      ? (revisit) => say(`the revisit of ${revisit.url} at ${revisit.timestamp} loses its original`)
      : undefined,
    onWarning: say,
  });
  if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
  say(`${plural(captures, 'capture')} ${flags.dryRun ? 'would be removed' : 'removed'}`);
  if (captures === 0) noteStatus(EXIT.nothing);
}

function describe(status: CollectionStatus): string {
  const lines = [
    `Captures: about ${formatCount(status.estimatedCaptures)}${status.bases.length > 0 ? ', besides those of bases' : ''}`,
    `Segments: ${status.segments}, ${formatBytes(status.bytes)}`,
    ...status.bases.map((base) => printable(`Base: ${base}`)),
    `Archives: ${formatCount(status.archives)}`,
    `Aliases: ${formatCount(status.aliases)}`,
    `Takedowns: ${formatCount(status.takedowns)}`,
  ];
  return lines.join('\n');
}

async function status(folder: string, { json }: { json?: boolean }): Promise<void> {
  const found = await collectionStatus(folder);
  await writeTo(process.stdout, [Buffer.from(`${json ? JSON.stringify(found, undefined, 1) : describe(found)}\n`)]);
}

export function define(command: Command): void {
  command.description('keep an index that changes: add to it, remove from it, compact it');
  const adding = command
    .command('add')
    .description('add archives or indexes, and make the collection if there is none')
    .argument('<folder>')
    .argument('<input...>', 'archives, indexes, folders of either, URLs, or - for index lines on stdin')
    .option('--restore', 'also add the captures that have been removed')
    .option('--base', 'use these sorted indexes where they lie, and never rewrite them');
  addArchivesOption(adding, 'where the archives of the indexes are (default: beside them)');
  addThreadOption(addCaptureOptions(adding)).action(add);

  const removing = command
    .command('remove')
    .description('remove captures, list them, and keep them from coming back')
    .argument('<folder>')
    .argument('[url]', 'a URL or a pattern')
    .option('--archive <name>', 'only the captures in this archive')
    .option('--dry-run', 'list what would go, and change nothing')
    .option('--no-orphans', 'do not read the whole index for revisits that lose their original');
  addQueryOptions(removing).action(remove);
  for (const option of removing.options) option.hideHelp(UNFIT_FOR_REMOVAL.includes(option.name()));

  const compacting = command.command('compact').description('merge all segments, and erase the removed lines');
  addThreadOption(compacting.argument('<folder>')).action(async (folder: string, flags: { threads?: number }) => {
    await compactCollection(folder, { ...pick(flags, 'threads'), onWarning: say });
  });
  command
    .command('status')
    .description('say how large it is')
    .argument('<folder>')
    .option('--json', 'print JSON')
    .action(status);
  withExamples(
    command,
    'surtkit collection add web/ crawl/',
    "surtkit collection remove web/ '*.example.com' --to 2015 --dry-run",
    'surtkit lookup web/ https://example.com/',
  );
}
