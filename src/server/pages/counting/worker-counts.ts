// The workers of one server tell each other of their slow counts through the primary, so that only one makes each.
import cluster, { type Worker } from 'node:cluster';
import { BackgroundCounts, type CountNews } from './background-counts.js';

interface CountMessage {
  readonly kind: string;
  readonly news: CountNews;
}

const KIND = 'count-news';

let ofProcess: BackgroundCounts | undefined;

/** The other process may have died, which is handled where its end is noticed. */
function send(worker: Worker, news: CountNews): void {
  worker.send({ kind: KIND, news }, () => undefined);
}

function countsOfWorker(worker: Worker): BackgroundCounts {
  const counts = new BackgroundCounts((news) => send(worker, news));
  worker.on('message', ({ kind, news }: CountMessage) => {
    if (kind === KIND) counts.hear(news);
  });
  return counts;
}

/** The counts of the `serve` command. */
export function countsOfProcess(): BackgroundCounts {
  ofProcess ??= cluster.worker ? countsOfWorker(cluster.worker) : new BackgroundCounts();
  return ofProcess;
}

/** In the primary: passes each worker's news on to the others. */
export function relayCounts(): void {
  cluster.on('message', (sender, { kind, news }: CountMessage) => {
    if (kind !== KIND) return;
    for (const worker of Object.values(cluster.workers ?? {})) {
      if (worker && worker !== sender) send(worker, news);
    }
  });
}
