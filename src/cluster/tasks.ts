import { join } from 'node:path';
import type { Damage } from '../core/errors.js';
import { stageShards, type Shard } from '../formats/zipnum/shards.js';
import { DEFAULT_BLOCK_LINES, shardStem, stageSummary } from '../formats/zipnum/writer.js';
import { writeIndex } from '../jobs/index/index-archives.js';
import { mergeIndexes } from '../jobs/merge/merge.js';
import { rekeyIndexes } from '../jobs/rekey/rekey.js';
import { statFile } from '../node/locations.js';
import { Publication, publish } from '../node/output/publication.js';
import { DAMAGE_NAME, SUMMARY_NAME, type InputBatch, type ClusterJob } from './job.js';
import { packageFolders, packageRoot } from './package-files.js';
import { planJob } from './plan.js';

/** What a task reports about its batch, besides the lines that it writes. */
interface News {
  readonly damage: Damage[];
  readonly warnings: string[];
}

type ClusterTask = (request: never, lines: AsyncIterable<Uint8Array>) => Promise<unknown>;

/**
 * The tasks that the Spark driver runs, each as a process with JSON in and out. Every file is written atomically and
 * has the same content on every attempt, so a task can safely be run twice.
 */
export const CLUSTER_TASKS: Record<string, ClusterTask> = {
  async plan({ list, job, cores }: { list: string; job: ClusterJob; cores: number }) {
    const warnings: string[] = [];
    const plan = await planJob(list, job, cores, (message) => warnings.push(message));
    return { ...plan, warnings, manifest: join(packageRoot(), 'package.json'), folders: packageFolders() };
  },

  async lines({ batch, job, path }: { batch: InputBatch; job: ClusterJob; path: string }): Promise<News> {
    const news: News = { damage: [], warnings: [] };
    const onWarning = (message: string): number => news.warnings.push(message);
    const { dialect, records, fields, onlyFields, postAppend, skim, strict, timeout, retries } = job;
    const common = {
      timeout,
      retries,
      threads: 1,
      memory: 256 << 20,
      onDamage: (damage: Damage) => news.damage.push(damage),
      onWarning,
    };
    const { share } = batch;
    const sources = batch.inputs.map(({ source }) => source);
    if (job.mode === 'merge') await mergeIndexes(sources, path, { ...common, share });
    else if (job.mode === 'rekey') {
      const { unexplainedKeys } = await rekeyIndexes(sources, path, { ...common, share, dialect: dialect ?? 'pywb' });
      if (unexplainedKeys > 0) onWarning(`${unexplainedKeys} keys that no dialect explains were kept`);
    } else {
      const indexing = { dialect, records, fields, onlyFields, postAppend, skim, strict };
      await writeIndex(batch.inputs, path, { ...common, ...indexing, sort: false });
    }
    return news;
  },

  async shard({ folder, number, job }: { folder: string; number: number; job: ClusterJob }, lines): Promise<Shard[]> {
    const layout = {
      summary: join(folder, SUMMARY_NAME),
      stem: shardStem(SUMMARY_NAME),
      firstNumber: number,
      linesPerBlock: job.linesPerBlock ?? DEFAULT_BLOCK_LINES.tab,
      shardSize: Infinity,
    };
    // Many tasks write at once, and none replaces what another needs, so they take no lock.
    const publication = new Publication(false, {});
    return publication.run(async () => {
      const shards = await stageShards(publication, lines, layout);
      return shards.map(({ name, blocks }) => ({ name, blocks: Array.from(blocks) }));
    });
  },

  async publish({ folder, shards, damage }: { folder: string; shards: Shard[]; damage: Damage[] }) {
    const summary = join(folder, SUMMARY_NAME);
    const report = join(folder, DAMAGE_NAME);
    await publish(summary, {}, async (publication) => {
      // A shard may be gone: another job deletes it if the index that job replaced had the same shard.
      for (const { name } of shards) statFile(join(folder, name));
      await stageSummary(publication, summary, shards, 'tab');
      if (shards.length === 0) publication.refuseEmptying();
      if (damage.length === 0) publication.remove(report);
      else await publication.stageFile(report, [Buffer.from(`${JSON.stringify(damage, undefined, 1)}\n`)]);
    });
    return report;
  },
};
