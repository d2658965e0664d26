import { SurtkitError } from '../../core/errors.js';
import { checkOptions, TEXT, type OptionTable } from '../../core/options.js';
import { listArchiveInputs, type ArchiveInput } from '../../indexer/index-inputs.js';
import type { IndexSummary } from '../../indexer/tally.js';
import { plural } from '../../core/units.js';
import { checkOutput } from '../../node/output/destination.js';
import { commitNewFile } from '../../node/output/new-file.js';
import { publish } from '../../node/output/publication.js';
import { displayName, isUrl } from '../../source/location.js';
import type { WriteIndexOptions } from '../index/index-archives.js';
import { resolveInputs, type Input } from '../index/inputs.js';
import { WRITE_INDEX_OPTIONS } from '../option-tables.js';
import type { PackageMetadata } from './package-zip.js';
import type { LocalArchive } from './packaged-archives.js';
import { REPLAY_KEYS, stagePackage } from './stage-package.js';

type WritePackageOptions = WriteIndexOptions & PackageMetadata;

const WRITE_PACKAGE_OPTIONS: OptionTable<WritePackageOptions> = {
  ...WRITE_INDEX_OPTIONS,
  title: TEXT,
  description: TEXT,
};

/** The options that cannot be chosen for a WACZ, each with its only allowed value, or `undefined` if it has none. */
const FIXED_OPTIONS: { readonly [Name in keyof WriteIndexOptions]: WriteIndexOptions[Name] } = {
  ...REPLAY_KEYS,
  sort: true,
  onlyFields: false,
  digestBlocks: true,
  records: undefined,
  format: undefined,
  legend: undefined,
  linesPerBlock: undefined,
  shardSize: undefined,
  dataFile: undefined,
  dirRoot: undefined,
  headers: undefined,
  timeout: undefined,
  retries: undefined,
  fetch: undefined,
};

function refuseFixedOptions(options: WriteIndexOptions): void {
  for (const option of Object.keys(FIXED_OPTIONS) as (keyof WriteIndexOptions)[]) {
    if (options[option] === undefined || options[option] === FIXED_OPTIONS[option]) continue;
    const reason = `${option} does not apply to a WACZ, which holds local files with the index that replay tools need`;
    throw new SurtkitError('bad-option', reason, { option });
  }
}

function asLocal({ source, filename }: Input): LocalArchive {
  if (typeof source === 'string' && !isUrl(source)) return { source, filename };
  const file = typeof source === 'string' ? displayName(source) : filename;
  throw new SurtkitError('unsupported', 'only local files can be packaged as a WACZ; save it to a file first', {
    file,
  });
}

/** Packages whole WARCs as a WACZ. A file that exists is never replaced. */
export async function writePackage(
  inputs: ArchiveInput | readonly ArchiveInput[],
  destination: string,
  options: WritePackageOptions,
): Promise<IndexSummary> {
  checkOptions(options, WRITE_PACKAGE_OPTIONS);
  refuseFixedOptions(options);
  const resolved = await resolveInputs(listArchiveInputs(inputs), options);
  const archives = resolved.filter(({ isOptional }) => !isOptional).map(asLocal);
  if (archives.length === 0) throw new SurtkitError('not-found', 'the inputs hold no WARC to package');
  if (archives.length < resolved.length)
    options.onWarning?.(
      `passed over ${plural(resolved.length - archives.length, 'HTML file')}; a WACZ holds only WARCs`,
    );
  const target = checkOutput(destination, { isContent: true });
  return publish(destination, { ...options, isContent: true }, async (publication) => {
    const summary = await stagePackage(publication, destination, archives, options);
    commitNewFile(publication, target);
    return summary;
  });
}
