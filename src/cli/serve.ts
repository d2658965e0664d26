import cluster from 'node:cluster';
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import type { Command } from 'commander';
import { explainSystemError, requireInteger } from '../core/errors.js';
import { toLocation } from '../node/locations.js';
import type { ListingFeed } from '../server/catalog/listing.js';
import { fixedFeed } from '../server/collections/fixed-feed.js';
import { checkCollectionsOptions } from '../server/collections/options.js';
import type { ServeOptions } from '../server/listen.js';
import {
  addIndexReadingOptions,
  indexReadingOptionsOf,
  pick,
  repeatable,
  wholeNumber,
  withExamples,
} from './options.js';
import { addArchivesOption, addRulesOption } from './query-options.js';
import { Reporter } from './reporter.js';
import { joinPrimary, serveInWorkers, type Supervisor } from './serve-workers.js';
import { stopRequested } from './status.js';
import { isTerminal, say } from './terminal.js';

type ServeFlags = Omit<ServeOptions, 'archives'> & {
  archives?: string[];
  allowHost?: string[];
  tokenFile?: string;
  workers?: number;
  log: boolean;
};

/** Lines of the request log are collected for this many milliseconds, since a write for each would slow the server. */
const LOG_INTERVAL = 100;
/** A write of up to 4096 bytes to a pipe is atomic, so the log lines of several workers are not interleaved. */
const MAX_LOG_WRITE = 4000;
const MAX_WORKERS = 256;

/** The token is not taken from the command line, where other users of the machine could read it. */
function tokenOf({ tokenFile, writable }: ServeFlags): string | undefined {
  if (tokenFile === undefined) return writable ? process.env.SURTKIT_TOKEN : undefined;
  try {
    return readFileSync(tokenFile, 'utf8').trim();
  } catch (error) {
    throw explainSystemError(error, 'unreadable', tokenFile);
  }
}

async function serveHere(feed: ListingFeed, flags: ServeFlags, supervisor: Supervisor): Promise<void> {
  let log = '';
  const flush = (): void => {
    if (log !== '') process.stderr.write(log);
    log = '';
  };
  let timer: NodeJS.Timeout | undefined;
  const flushOnTime = (): void => {
    timer = undefined;
    flush();
  };
  const onRequest = (line: string): void => {
    if (log.length + line.length > MAX_LOG_WRITE) flush();
    timer ??= setTimeout(flushOnTime, LOG_INTERVAL);
    log += `${line}\n`;
  };
  const options: ServeOptions = {
    ...indexReadingOptionsOf(flags),
    ...pick(flags, 'archives', 'host', 'baseUrl', 'replayUrl', 'cors', 'maxResults', 'rules', 'userHeader'),
    ...pick(flags, 'collections', 'writable'),
    token: tokenOf(flags),
    hosts: flags.allowHost,
    port: supervisor.port ?? flags.port,
    onDamage: supervisor.onDamage,
    onWarning: supervisor.onWarning,
    onRequest: flags.log ? onRequest : undefined,
  };
  const { listen } = await import('../server/listen.js');
  const server = await listen([], options, true, feed);
  await supervisor.serveUntilStopped(server.url);
  await server.close();
  flush();
}

function serveAlone(feed: ListingFeed, flags: ServeFlags): Promise<void> {
  function serveUntilStopped(url: string): Promise<void> {
    const stopping = stopRequested();
    say(`serving at ${url}`);
    return stopping;
  }
  return serveHere(feed, flags, { onDamage: new Reporter().onDamage, onWarning: say, serveUntilStopped });
}

async function run(given: string[], flags: ServeFlags, command: Command): Promise<void> {
  if (cluster.isWorker) return joinPrimary((feed, supervisor) => serveHere(feed, flags, supervisor));
  const { workers = Math.min(availableParallelism(), MAX_WORKERS) } = flags;
  requireInteger('workers', workers, 1, MAX_WORKERS);
  checkCollectionsOptions(given.length, { ...flags, token: flags.tokenFile });
  const serveFeed = (feed: ListingFeed): Promise<void> =>
    workers > 1 ? serveInWorkers(feed, workers) : serveAlone(feed, flags);
  // Each worker finds the collections itself, so there is no listing to share.
  if (flags.collections !== undefined) return serveFeed(fixedFeed([]));
  const locations = given.length > 0 ? given : flags.archives;
  if (!locations) command.error('name an index, or archives to index first; see --help');
  const reporter = new Reporter(isTerminal('stderr'));
  const options = { ...indexReadingOptionsOf(flags), ...reporter.options };
  const { Catalog } = await import('../server/catalog/catalog.js');
  const catalog = await reporter.watch(Catalog.open(locations.map(toLocation), options));
  try {
    await serveFeed(catalog);
  } finally {
    await catalog.close();
  }
}

export function define(command: Command): void {
  command
    .description('serve the CDX, availability and Memento APIs, and a page for people')
    .argument('[index...]', 'indexes, archives and folders of them; archives that no index names are indexed');
  addRulesOption(command, 'obey').option(
    '--user-header <name>',
    'take the user of the rules from this header, which your proxy must set or remove',
  );
  addIndexReadingOptions(addArchivesOption(command, 'where the archives are (default: beside the index)'))
    .option('--collections <root>', "serve each collection in this folder under /NAME, with OutbackCDX's API")
    .option('--writable', 'let clients add to the collections and delete from them')
    .option('--token-file <file>', 'holds the token that writers must send (default: $SURTKIT_TOKEN)')
    .option('--port <n>', 'with 0, a free one is chosen (default: 8080)', wholeNumber)
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .option('--allow-host <name>', 'also answer for this host name; may be repeated', repeatable)
    .option('--base-url <url>', 'the public URL of this server, behind a proxy')
    .option('--replay-url <template>', 'send people to a replay tool, as in https://replay.example/{timestamp}/{url}')
    .option('--cors <origin>', 'let scripts of this origin, or *, read the APIs')
    .option('--max-results <n>', 'the most rows in one answer (default: 100000)', wholeNumber)
    .option('--workers <n>', 'how many processes answer (default: one for each core)', wholeNumber)
    .option('--no-log', 'print no line for each request')
    .action(run);
  withExamples(
    command,
    'surtkit serve index.cdxj --archives crawl/',
    'surtkit serve saved-pages/',
    'surtkit serve --collections indexes/ --writable',
  );
}
