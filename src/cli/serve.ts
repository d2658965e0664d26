import cluster, { type Worker } from 'node:cluster';
import type { Command } from 'commander';
import { requireInteger } from '../core/errors.js';
import { toLocation } from '../node/locations.js';
import { Catalog } from '../server/catalog/catalog.js';
import type { Listing, ListingFeed } from '../server/catalog/listing.js';
import { listen, type ServeOptions } from '../server/listen.js';
import {
  addIndexReadingOptions,
  indexReadingOptionsOf,
  pick,
  repeatable,
  wholeNumber,
  withExamples,
} from './options.js';
import { addArchivesOption } from './query-options.js';
import { Reporter } from './reporter.js';
import { EXIT, noteStatus, stopRequested } from './status.js';
import { isTerminal, say } from './terminal.js';

type ServeFlags = Omit<ServeOptions, 'archives'> & {
  archives?: string[];
  allowHost?: string[];
  workers: number;
  log: boolean;
};

/** Lines of the request log are collected for this many milliseconds, since a write for each would slow the server. */
const LOG_INTERVAL = 100;
const READY = 'ready';

async function serveHere(feed: ListingFeed, flags: ServeFlags): Promise<void> {
  let log = '';
  const flush = (): void => {
    if (log !== '') process.stderr.write(log);
    log = '';
  };
  const onRequest = (line: string): void => {
    if (log === '') setTimeout(flush, LOG_INTERVAL);
    log += `${line}\n`;
  };
  const { onDamage } = new Reporter();
  const options: ServeOptions = {
    ...indexReadingOptionsOf(flags),
    ...pick(flags, 'archives', 'port', 'host', 'baseUrl', 'replayUrl', 'cors', 'maxResults'),
    hosts: flags.allowHost,
    onDamage,
    onWarning: say,
    onRequest: flags.log ? onRequest : undefined,
  };
  const server = await listen([], options, true, feed);
  const stopping = stopRequested();
  if (cluster.isPrimary) say(`serving at ${server.url}`);
  else process.send!(server.url);
  await stopping;
  await server.close();
  flush();
  cluster.worker?.disconnect();
}

/** Only the first process follows the files. A worker asks it for the listing, and is then sent each new one. */
function feedFromPrimary(): Promise<ListingFeed> {
  return new Promise((resolve) => {
    let feed: (ListingFeed & { listing: Listing }) | undefined;
    process.on('message', (listing: Listing) => {
      feed ??= { listing, close: async () => undefined };
      feed.listing = listing;
      feed.onChange?.();
      resolve(feed);
    });
    process.send!(READY);
  });
}

async function serveInWorkers(catalog: Catalog, count: number): Promise<void> {
  // A worker that has died cannot be sent anything, and is replaced below.
  const tell = (worker: Worker): boolean => worker.send(catalog.listing, () => undefined);
  catalog.onChange = () => {
    for (const worker of Object.values(cluster.workers!)) tell(worker!);
  };
  let isStopping = false;
  const start = async (): Promise<string | undefined> => {
    const worker = cluster.fork();
    const url = await new Promise<string | undefined>((resolve) => {
      worker.on('message', (message: string) => {
        if (message === READY) tell(worker);
        else resolve(message);
      });
      worker.on('exit', () => resolve(undefined));
    });
    if (url !== undefined)
      worker.on('exit', () => {
        if (isStopping) return;
        say('a worker has died; starting another');
        void start();
      });
    return url;
  };
  const stopping = stopRequested();
  // One worker starts before the others, so that a bad index or port is reported only once.
  const url = await start();
  if (url === undefined) return noteStatus(EXIT.error);
  await Promise.all(Array.from({ length: count - 1 }, start));
  say(`serving at ${url}`);
  await stopping;
  isStopping = true;
  for (const worker of Object.values(cluster.workers!)) worker!.process.kill('SIGTERM');
}

async function run(given: string[], flags: ServeFlags, command: Command): Promise<void> {
  if (cluster.isWorker) return serveHere(await feedFromPrimary(), flags);
  requireInteger('workers', flags.workers, 1, 256);
  const locations = given.length > 0 ? given : flags.archives;
  if (!locations) command.error('name an index, or archives to index first; see --help');
  const reporter = new Reporter(isTerminal('stderr'));
  const options = { ...indexReadingOptionsOf(flags), ...reporter.options };
  const catalog = await reporter.watch(Catalog.open(locations.map(toLocation), options));
  try {
    await (flags.workers > 1 ? serveInWorkers(catalog, flags.workers) : serveHere(catalog, flags));
  } finally {
    await catalog.close();
  }
}

export function define(command: Command): void {
  command
    .description('serve the CDX, availability and Memento APIs, and a page for people')
    .argument('[index...]', 'indexes, archives and folders of them; archives that no index names are indexed');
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
