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
/** The size assumed for a remote archive, since asking for the sizes of half a million would take too long. */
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
    const files = await IndexReader.use(location, job, async (reader) => reader.files);
    for (const { place, packageFile, source, head } of files) {
      const own = absolute(((packageFile ?? place) as LocatedFile).location);
      const size = source.size * (head.kind === 'summary' ? LINES_PER_SUMMARY_BYTE : 1);
      if (sized.at(-1)?.source !== own) sized.push({ source: own, filename: '', size });
    }
  }
  return sized;
}

/** Groups small inputs and, with `mayCut`, cuts large ones, so that each batch has about `batchSize` bytes. */
function toBatches(inputs: readonly Sized[], batchSize: number, mayCut: boolean): InputBatch[] {
  const batches: InputBatch[] = [];
  let lastBatchSize = Infinity;
  for (const { size, ...input } of inputs) {
    const parts = mayCut ? Math.ceil(size / batchSize) : 1;
    if (parts > 1) {
      for (let part = 0; part < parts; part++) batches.push({ inputs: [input], share: [part, parts] });
      lastBatchSize = Infinity;
    } else if (lastBatchSize + size <= batchSize) {
      batches.at(-1)!.inputs.push(input);
      lastBatchSize += size;
    } else {
      batches.push({ inputs: [input] });
      lastBatchSize = size;
    }
  }
  return batches;
}

/** Divides the inputs of a list among tasks of about one size, and decides how many shards the index gets. */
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
  const inputPerShard = (isIndexing ? 50 : 10) * GIGABYTE;
  const shards = job.shards ?? Math.max(1, Math.ceil(total / inputPerShard));
  return { batches: toBatches(inputs, batchSize, !isIndexing), shards };
}
