import { resolve } from 'node:path';
import { SurtkitError } from '../core/errors.js';
import { IndexReader } from '../formats/index-reader.js';
import { readInputList, resolveInputs } from '../jobs/index/inputs.js';
import type { LocatedFile } from '../lookup/file-reference.js';
import { statFile } from '../node/locations.js';
import { isUrl } from '../source/location.js';
import type { InputBatch, ClusterJob } from './job.js';

const GIGABYTE = 1e9;
const MAX_BATCH = 4 * 2 ** 30;
const TASKS_PER_CORE = 3;
/** Asking half a million remote archives for their sizes would take longer than it is worth. This is the usual one. */
const REMOTE_ARCHIVE = GIGABYTE;
/** About how many bytes of lines one byte of a ZipNum summary stands for. */
const LINES_PER_SUMMARY_BYTE = 5000;

type Sized = InputBatch['inputs'][number] & { readonly size: number };

const absolute = (location: string): string => (isUrl(location) ? location : resolve(location));

async function sizeArchives(
  locations: string[],
  job: ClusterJob,
  onWarning: (message: string) => void,
): Promise<Sized[]> {
  return (await resolveInputs(locations, { ...job, onWarning })).map(({ source, filename, isOptional }) => ({
    source: absolute(source as string),
    filename,
    isOptional,
    size: isUrl(source as string) ? REMOTE_ARCHIVE : statFile(source as string).size,
  }));
}

async function sizeIndexes(locations: string[], job: ClusterJob): Promise<Sized[]> {
  const sized: Sized[] = [];
  for (const location of locations) {
    for (const { place, packageFile, source, head } of await IndexReader.use(
      location,
      job,
      async ({ files }) => files,
    )) {
      const own = absolute(((packageFile ?? place) as LocatedFile).location);
      const size = source.size * (head.kind === 'summary' ? LINES_PER_SUMMARY_BYTE : 1);
      if (sized.at(-1)?.source !== own) sized.push({ source: own, filename: '', size });
    }
  }
  return sized;
}

/** Groups small inputs and cuts large indexes, so that tasks are of about one size. */
export async function planJob(
  list: string,
  job: ClusterJob,
  cores: number,
  onWarning: (message: string) => void,
): Promise<{ batches: InputBatch[]; shards: number }> {
  const isIndexing = (job.mode ?? 'index') === 'index';
  const locations = await readInputList(list);
  const inputs = await (isIndexing ? sizeArchives(locations, job, onWarning) : sizeIndexes(locations, job));
  if (inputs.length === 0) throw new SurtkitError('bad-option', 'the list names no input', { file: list });
  const total = inputs.reduce((sum, { size }) => sum + size, 0);
  const batchSize = job.batchSize ?? Math.max(1, Math.min(MAX_BATCH, total / (TASKS_PER_CORE * cores)));

  const batches: InputBatch[] = [];
  let load = Infinity;
  for (const { size, ...input } of inputs) {
    const parts = isIndexing ? 1 : Math.ceil(size / batchSize);
    for (let part = 0; parts > 1 && part < parts; part++) batches.push({ inputs: [input], share: [part, parts] });
    if (parts > 1) load = Infinity;
    else if ((load += size) <= batchSize) batches.at(-1)!.inputs.push(input);
    else [load] = [size, batches.push({ inputs: [input] })];
  }
  return { batches, shards: job.shards ?? Math.max(1, Math.ceil(total / ((isIndexing ? 50 : 10) * GIGABYTE))) };
}
