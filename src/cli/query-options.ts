import { readFileSync } from 'node:fs';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { explainSystemError, SurtkitError } from '../core/errors.js';
import type { AccessOptions } from '../lookup/access/options.js';
import type { Index } from '../lookup/index.js';
import type { Query } from '../lookup/query.js';
import { openIndex } from '../node/open-index.js';
import { refuseOverwriting } from '../node/output/destination.js';
import { nodeRuntime } from '../node/runtime.js';
import type { Retriever } from '../retrieve/retriever.js';
import { hasKeyedBody } from '../url/request.js';
import {
  addIndexReadingOptions,
  dialectOption,
  indexReadingOptionsOf,
  pick,
  remoteOptionsOf,
  repeatable,
  wholeNumber,
  type IndexReadingFlags,
  type OutputFlags,
} from './options.js';
import { Reporter } from './reporter.js';

/** A query as flags can express it, which is without an abort signal. */
type FlagQuery = Omit<Query, 'signal'>;

export interface AccessFlags {
  readonly rules?: string[];
  readonly user?: string;
}

export const addRulesOption = (command: Command, effect: string): Command =>
  command.option('--rules <file>', `${effect} these access rules (.aclj); may be repeated`, repeatable);

export const addAccessOptions = (command: Command, effect: string): Command =>
  addRulesOption(command, effect).option('--user <name>', 'apply the rules for this user too');

export const accessOptionsOf = (flags: AccessFlags): AccessOptions => pick(flags, 'rules', 'user');

export interface QueryFlags extends FlagQuery, IndexReadingFlags, OutputFlags, AccessFlags {
  readonly bodyFile?: string;
  readonly archives?: string[];
  readonly also?: string[];
  readonly containing?: string;
}

export const addCaptureChoiceOptions = (command: Command): Command =>
  addAccessOptions(addIndexReadingOptions(command), 'obey')
    .option('--also <index>', 'search this index too; may be repeated', repeatable)
    .option('--from <time>', 'no earlier than this: 2014, 20140126, 2014-01-26T20:06')
    .option('--to <time>', 'no later than the end of this')
    .option('--closest <time>', 'nearest to this first')
    .option(
      '--filter <test>',
      'status=200, mime:html (contains), url~REGEX; a leading ! negates; may be repeated',
      repeatable,
    )
    .option('--method <name>', 'the method of the request, for an index made with --post-append')
    .option('--body <text>', 'the body of the request')
    .addOption(new Option('--body-file <file>', 'the same, from a file').conflicts('body'))
    .option('--content-type <type>', 'of that body (default: a form, or JSON if it looks so)')
    .addOption(dialectOption("search only this dialect's key (default: those of all)"));

export const addQueryOptions = (command: Command): Command =>
  addCaptureChoiceOptions(command)
    .addOption(
      new Option('--match <type>', 'default: domain for *.host, prefix for path*, else exact').choices([
        'exact',
        'prefix',
        'host',
        'domain',
      ]),
    )
    .addOption(new Option('--reverse', 'last first').conflicts('closest'))
    .option('--limit <n>', 'stop after this many captures', wholeNumber)
    .option(
      '--collapse <field[:n]>',
      'keep the first of neighbours that agree in this, such as digest or timestamp:8',
      repeatable,
    )
    .option('--resolve-revisits', "give each revisit its original's type, status and place");

/** A second text would otherwise take the place of the first, unnoticed. */
function onlyOnce(text: string, earlier: string | undefined): string {
  if (earlier === undefined) return text;
  throw new InvalidArgumentError('Give it once, with all the words.');
}

export const addContainingOption = (command: Command): Command =>
  command.option(
    '--containing <text>',
    'only pages whose text has all these words; a phrase goes in "double quotes"',
    onlyOnce,
  );

export const addArchivesOption = (command: Command, description: string): Command =>
  command.option('--archives <folder|url>', `${description}; may be repeated`, repeatable);

/** Throws if any of the named options was given on the command line. The message is the flag, followed by `reason`. */
export function refuseOptions(command: Command, names: readonly string[], reason: string): void {
  const typed = command.options.find(
    (option) => names.includes(option.name()) && command.getOptionValueSource(option.attributeName()) === 'cli',
  );
  if (typed) throw new SurtkitError('bad-option', `${typed.long} ${reason}`);
}

/** The options that say how a URL is turned into keys, and so mean nothing for a whole index. */
export const URL_OPTIONS = ['match', 'method', 'body', 'body-file', 'content-type'];

/** Refuses `--content-type` without a body, and a body with a method whose key does not include one. */
function checkRequest({ method, body, bodyFile, contentType }: QueryFlags): void {
  const hasBody = body !== undefined || bodyFile !== undefined;
  if (contentType !== undefined && !hasBody)
    throw new SurtkitError('bad-option', '--content-type needs --body or --body-file');
  if (hasBody && method !== undefined && !hasKeyedBody(method.toUpperCase()))
    throw new SurtkitError('bad-option', `the body of a ${method} request is not part of its key`);
}

function readBody(path: string): Uint8Array {
  try {
    return readFileSync(path);
  } catch (error) {
    throw explainSystemError(error, 'unreadable', path);
  }
}

/** Builds the library's query from a command's flags. */
export function queryOf(flags: QueryFlags): FlagQuery {
  checkRequest(flags);
  return {
    ...pick(flags, 'match', 'dialect', 'method', 'contentType'),
    ...pick(flags, 'from', 'to', 'filter', 'collapse', 'resolveRevisits'),
    ...pick(flags, 'closest', 'reverse', 'limit', 'cursor', 'fields'),
    body: flags.bodyFile === undefined ? flags.body : readBody(flags.bodyFile),
  };
}

/** Makes a retriever. The import is deferred, so that only commands that read records load the record reader. */
export async function retrieverOf(index: Index, flags: QueryFlags): Promise<Retriever> {
  const { Retriever } = await import('../retrieve/retriever.js');
  return new Retriever({ ...remoteOptionsOf(flags), archives: flags.archives, index }, nodeRuntime);
}

/** Opens an index for a command, and closes it after. `work` gets a retriever if records can help to resolve revisits. */
export async function withIndex(
  location: string,
  flags: QueryFlags,
  work: (index: Index, query: FlagQuery, retriever: Retriever | undefined) => Promise<void>,
): Promise<void> {
  const query = queryOf(flags);
  const locations = [location, ...(flags.also ?? [])];
  const index = await openIndex(locations, {
    ...indexReadingOptionsOf(flags),
    ...accessOptionsOf(flags),
    onDamage: new Reporter().onDamage,
  });
  try {
    refuseOverwriting(flags.output, [...index.files, ...(flags.rules ?? [])]);
    const hasRecords = flags.archives !== undefined || index.packages.length > 0;
    const retriever = hasRecords && query.resolveRevisits ? await retrieverOf(index, flags) : undefined;
    await work(index, { ...query, resolveRevisits: retriever?.readReference ?? query.resolveRevisits }, retriever);
  } finally {
    await index.close();
  }
}
