import type { IndexJob } from '../jobs/index/range-task.js';
import type { DialectName } from '../url/dialects.js';

/** What a cluster job does. It holds no credentials, since Spark shows its arguments. */
export interface ClusterJob extends Omit<IndexJob, 'dialect' | 'legend'> {
  /** Default: `index`. */
  readonly mode?: 'index' | 'merge' | 'rekey';
  readonly dialect?: DialectName;
  readonly dirRoot?: string;
  /** Default: one for each 50 GB of archives or 10 GB of indexes. */
  readonly shards?: number;
  readonly linesPerBlock?: number;
  /** The bytes of input for one task. Default: enough for several tasks on each core, and at most 4 GiB. */
  readonly batchSize?: number;
}

/** The inputs of one task. */
export interface InputBatch {
  readonly inputs: { readonly source: string; readonly filename: string }[];
  /** For a large index that is split among tasks: the number of this task's part, and the number of parts. */
  readonly share?: [number, number];
}

export const SUMMARY_NAME = 'cluster.idx';
export const DAMAGE_NAME = 'damage.json';
