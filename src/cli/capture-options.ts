import { Option, type Command } from 'commander';
import type { IndexingOptions } from '../indexer/range-reader.js';
import type { DialectName } from '../url/dialects.js';
import { addRemoteOptions, commaList, dialectOption, pick, remoteOptionsOf, type RemoteFlags } from './options.js';

export interface CaptureFlags extends RemoteFlags {
  readonly dialect?: DialectName;
  readonly skim?: boolean;
  readonly strict?: boolean;
  readonly postAppend?: boolean;
  readonly fields?: string[];
  readonly replaceFields?: string[];
  readonly records?: string[];
  readonly digestRecords?: boolean;
  readonly dirRoot?: string;
}

/** The library's options for reading archives into captures. */
type ArchiveReadingOptions = IndexingOptions & RemoteFlags & Pick<CaptureFlags, 'dialect' | 'dirRoot'>;

export const addCaptureOptions = (command: Command): Command =>
  addRemoteOptions(command)
    .addOption(dialectOption('the key function (default: pywb)'))
    .option('--skim', 'do not inflate payloads: much faster, but blind to bit rot in them')
    .option('--strict', 'stop at the first damage')
    .option('-p, --post-append', 'key POST and PUT requests by their body too')
    .option('--records <types>', 'WARC types, or all (default: response,revisit,resource,metadata)', commaList)
    .option('-f, --fields <names>', 'add WARC headers, http:NAME, req.http:NAME, referrer or method', commaList)
    .addOption(
      new Option('--replace-fields <names>', 'write only these fields; also -rf')
        .argParser(commaList)
        .conflicts('fields'),
    )
    .option('-d, --digest-records', 'add the SHA-256 of each stored record')
    .option('--dir-root <folder>', 'make file names relative to this folder (default: base names)');

export function captureOptionsOf(flags: CaptureFlags): ArchiveReadingOptions {
  const { fields, replaceFields, records, digestRecords } = flags;
  return {
    ...remoteOptionsOf(flags),
    ...pick(flags, 'dialect', 'skim', 'strict', 'postAppend', 'dirRoot'),
    fields: [...(digestRecords ? ['recordDigest'] : []), ...(replaceFields ?? fields ?? [])],
    onlyFields: replaceFields !== undefined,
    records: records?.includes('all') ? 'all' : records,
  };
}
