import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { SurtkitError } from '../core/errors.js';
import { statFile } from '../node/locations.js';
import type { ClusterJob } from './job.js';
import { packageRoot } from './package-files.js';

export interface Submission {
  readonly master?: string;
  /** The Node program on the executors. Default: `node`. */
  readonly node?: string;
  readonly sparkOptions: readonly string[];
  readonly signal?: AbortSignal;
}

/** Runs the job with `spark-submit`, whose output goes to stderr. Returns whether damage was found. */
export async function submitJob(
  list: string,
  folder: string,
  job: ClusterJob,
  { master, node = 'node', sparkOptions, signal }: Submission,
): Promise<boolean> {
  statFile(list);
  if (/(?:--deploy-mode|spark\.submit\.deployMode)[= ]cluster\b/.test(sparkOptions.join(' '))) {
    const reason = "Spark's cluster deploy mode is not supported: the driver must run here, where surtkit is installed";
    throw new SurtkitError('bad-option', reason);
  }
  const inHome = join(process.env.SPARK_HOME ?? '', 'bin', 'spark-submit');
  const args = [
    ...(master === undefined ? [] : ['--master', master]),
    // A deploy mode among the arguments outranks a default in Spark's own configuration.
    ...['--deploy-mode', 'client'],
    ...sparkOptions,
    join(packageRoot(), 'dist', 'driver.py'),
    resolve(list),
    ...['--output', resolve(folder)],
    ...['--job', JSON.stringify(job)],
    ...['--node', node],
    ...['--driver-node', process.execPath],
  ];
  const spark = spawn(process.env.SPARK_HOME && existsSync(inHome) ? inHome : 'spark-submit', args, {
    stdio: ['ignore', 2, 2],
    signal,
  });
  const [status] = (await once(spark, 'exit').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
    throw new SurtkitError(
      'not-found',
      'spark-submit was not found; install Apache Spark and Java (`pip install pyspark` will do), or set SPARK_HOME',
    );
  })) as [number | null];
  if (status !== 0 && status !== 3)
    throw new SurtkitError('unreadable', 'the Spark job failed, as it says above; no index was published');
  return status === 3;
}
