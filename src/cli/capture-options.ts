import { Option, type Command } from 'commander';
import type { CaptureOptions } from '../indexer/capture-builder.js';
import { addRemoteOptions, commaList, dialectOption } from './options.js';

export interface CaptureFlags {
  readonly fields?: string[];
  readonly replaceFields?: string[];
  readonly records?: string[];
  readonly digestRecords?: boolean;
}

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

export function captureOptionsOf({
  fields,
  replaceFields,
  records,
  digestRecords,
}: CaptureFlags): Omit<CaptureOptions, 'dialect'> {
  return {
    fields: [...(digestRecords ? ['recordDigest'] : []), ...(replaceFields ?? fields ?? [])],
    onlyFields: replaceFields !== undefined,
    records: records?.includes('all') ? 'all' : records,
  };
}
