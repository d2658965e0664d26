import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { SurtkitError } from '../core/errors.js';
import { STREAM_NAME } from '../node/output/stream.js';
import { withFlagHint } from './flag-hints.js';
import { EXIT, exitOnSignals, notedStatus } from './status.js';
import { say } from './terminal.js';

type Loader = () => Promise<{ define: (command: Command) => void; rewrite?: (args: string[]) => string[] }>;

/** Only the command that is run is loaded. */
const COMMANDS: Record<string, Loader> = {
  surt: () => import('./surt.js'),
  index: () => import('./index.js'),
  lookup: () => import('./lookup.js'),
  get: () => import('./get.js'),
  extract: () => import('./extract.js'),
  merge: () => import('./merge.js'),
  audit: () => import('./audit.js'),
  verify: () => import('./verify.js'),
  rekey: () => import('./rekey.js'),
  'filter-urls': () => import('./filter-urls.js'),
  stats: () => import('./stats.js'),
  sample: () => import('./sample.js'),
  collection: () => import('./collection.js'),
  links: () => import('./links.js'),
  serve: () => import('./serve.js'),
  'convert-rules': () => import('./convert-rules.js'),
  cluster: () => import('./cluster.js'),
  conform: () => import('./conform.js'),
  'cluster-task': () => import('./cluster-task.js'),
};

const EXAMPLES = `
Examples:
  surtkit index crawl/*.warc.gz -o index.cdxj
  surtkit lookup index.cdxj https://example.com/page
  surtkit serve index.cdxj --archives crawl/

Exit status: 0 done; 1 nothing matched, or faults were found; 2 error; 3 done, but some input was damaged.`;

/** The command whose action has started. The hints in error messages name its flags. */
let running: Command | undefined;

async function run(args: string[]): Promise<void> {
  const program = new Command('surtkit')
    .description('SURT keys, indexes and lookup for web archives.')
    .exitOverride()
    .configureOutput({
      outputError: (text) =>
        say(
          text
            .replace(/^error: /, '')
            .trim()
            .replace(/\n/g, ' '),
        ),
    })
    .hook('preAction', (_, command) => {
      running = command;
    })
    .addHelpText('after', EXAMPLES);
  const isNamed = Object.hasOwn(COMMANDS, args[0]);
  if (!isNamed) program.version((createRequire(import.meta.url)('#package') as { version: string }).version);
  for (const name of isNamed ? [args[0]] : Object.keys(COMMANDS)) {
    const { define, rewrite } = await COMMANDS[name]();
    define(program.command(name, { hidden: name === 'cluster-task' }));
    if (isNamed && rewrite) args = rewrite(args);
  }
  await program.parseAsync(args, { from: 'user' });
}

/** Whether a reader of stdout, such as `head`, has closed the pipe. That is not a failure. */
function isClosedPipe(error: SurtkitError): boolean {
  return error.file === STREAM_NAME && (error.cause as NodeJS.ErrnoException | undefined)?.code === 'EPIPE';
}

/** Says what went wrong, and returns the exit status. */
function reportFailure(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.error;
  if (error instanceof SurtkitError && isClosedPipe(error)) return notedStatus();
  if (error instanceof SurtkitError) say(withFlagHint(error, running));
  else process.stderr.write(`surtkit: internal error, please report it: ${(error as Error).stack}\n`);
  return EXIT.error;
}

function fail(error: unknown): void {
  process.off('beforeExit', failUnsettled);
  const status = reportFailure(error);
  // Input that is still open, such as a pipe, would keep the process waiting.
  process.stdout.write('', () => process.stderr.write('', () => process.exit(status)));
}

function failUnsettled(): void {
  fail(new Error('the work stopped before it was done'));
}

function succeed(): void {
  process.off('beforeExit', failUnsettled);
  process.exitCode = notedStatus();
}

// Failure is the default, so that no way of ending early can pass for success.
process.exitCode = EXIT.error;
process.once('beforeExit', failUnsettled);
process.once('uncaughtException', fail);
exitOnSignals();
run(process.argv.slice(2)).then(succeed, fail);
