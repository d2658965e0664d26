import cluster from 'node:cluster';
import { once } from 'node:events';
import { requireInteger } from '../errors.js';
import { AutoIndex, lacksIndex } from '../server/auto-index.js';
import { listen, type ServeOptions } from '../server/listen.js';
import type { Command } from 'commander';
import { addIndexReadingOptions, repeatable, wholeNumber, withExamples } from './options.js';
import { addArchivesOption } from './query-options.js';
import { Reporter } from './reporter.js';
import { EXIT, noteStatus, stopRequested } from './status.js';
import { isTerminal, say } from './terminal.js';

type Flags = Omit<ServeOptions, 'archives'> & {
  archives?: string[];
  allowHost?: string[];
  workers: number;
  log: boolean;
};

/** What the first process has found out, and passes on to its workers. */
interface Collection {
  readonly indexes: string[];
  readonly archives: string[];
}

const LOG_INTERVAL = 100;

async function serveHere({ indexes, archives }: Collection, flags: Flags): Promise<void> {
  let log = '';
  const flush = (): void => void (log && process.stderr.write(log), (log = ''));
  const onRequest = (line: string): void => {
    if (log === '') setTimeout(flush, LOG_INTERVAL);
    log += `${line}\n`;
  };
  const { onDamage } = new Reporter();
  const server = await listen(
    indexes,
    {
      ...flags,
      archives,
      hosts: flags.allowHost,
      onDamage,
      onWarning: say,
      onRequest: flags.log ? onRequest : undefined,
    },
    true,
  );
  const stopping = stopRequested();
  if (cluster.isPrimary) say(`serving at ${server.url}`);
  else process.send!(server.url);
  await stopping;
  await server.close();
  flush();
  cluster.worker?.disconnect();
}

async function serveInWorkers(collection: Collection, count: number): Promise<void> {
  let isStopping = false;
  const start = async (): Promise<string | undefined> => {
    const worker = cluster.fork({ SURTKIT_COLLECTION: JSON.stringify(collection) });
    const url = await Promise.race([
      once(worker, 'message').then(([sent]) => sent as string),
      once(worker, 'exit').then(() => undefined),
    ]);
    if (url !== undefined)
      worker.on('exit', () => {
        if (isStopping) return;
        say('a worker has died; starting another');
        void start();
      });
    return url;
  };
  const stopping = stopRequested();
  // One goes first, so that a bad index or port is reported once.
  const url = await start();
  if (url === undefined) return noteStatus(EXIT.error);
  await Promise.all(Array.from({ length: count - 1 }, start));
  say(`serving at ${url}`);
  await stopping;
  isStopping = true;
  for (const worker of Object.values(cluster.workers!)) worker!.process.kill('SIGTERM');
}

async function run(given: string[], flags: Flags, command: Command): Promise<void> {
  if (cluster.isWorker) return serveHere(JSON.parse(process.env.SURTKIT_COLLECTION!) as Collection, flags);
  requireInteger('workers', flags.workers, 1, 256);
  const locations =
    given.length > 0
      ? given
      : (flags.archives ?? command.error('name an index, or archives to index first; see --help'));
  const isBare = await Promise.all(locations.map(lacksIndex));
  const collection: Collection = {
    indexes: locations.filter((_, i) => !isBare[i]),
    archives: [...(flags.archives ?? [])],
  };
  const reporter = new Reporter(isTerminal('stderr'));
  const auto = isBare.includes(true)
    ? new AutoIndex(
        locations.filter((_, i) => isBare[i]),
        reporter,
      )
    : undefined;
  if (auto) {
    say(`indexing into ${auto.folder}`);
    await reporter.watch(auto.update(reporter.onProgress));
    collection.indexes.push(auto.folder);
    collection.archives.unshift(auto.root);
    auto.watch();
  }
  await (flags.workers > 1 ? serveInWorkers(collection, flags.workers) : serveHere(collection, flags)).finally(() =>
    auto?.stop(),
  );
}

export function define(command: Command): void {
  command
    .description('serve the CDX, availability and Memento APIs, and a page for people')
    .argument('[index...]', 'indexes, or archives and folders of them, which are indexed first');
  addIndexReadingOptions(addArchivesOption(command, 'where the archives are (default: beside the index)'))
    .option('--port <n>', 'with 0, a free one is chosen (default: 8080)', wholeNumber)
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .option('--allow-host <name>', 'also answer for this host name; may be repeated', repeatable)
    .option('--base-url <url>', 'the public URL of this server, behind a proxy')
    .option('--replay-url <template>', 'send people to a replay tool, as in https://replay.example/{timestamp}/{url}')
    .option('--cors <origin>', 'let scripts of this origin, or *, read the APIs')
    .option('--max-results <n>', 'the most rows in one answer (default: 100000)', wholeNumber)
    .option('--workers <n>', 'how many processes answer', wholeNumber, 1)
    .option('--no-log', 'print no line for each request')
    .action(run);
  withExamples(command, 'surtkit serve index.cdxj --archives crawl/', 'surtkit serve saved-pages/');
}
