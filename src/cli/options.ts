import { InvalidArgumentError, Option, type Command } from 'commander';
import { SurtkitError } from '../core/errors.js';
import type { RemoteOptions } from '../core/remote-options.js';
import type { OutputOptions } from '../formats/index-output.js';
import { checkHeader, type HeaderFields } from '../http/options.js';
import type { ReachOptions } from '../lookup/file-reference.js';
import type { ThreadOptions } from '../node/threads/pool.js';
import type { SortOptions } from '../sort/sorter.js';
import { dialects } from '../url/dialects.js';
import { isTerminal } from './terminal.js';

/** Picks those of the named flags that are set, for passing on as library options of the same names. */
export function pick<Flags, Name extends keyof Flags>(flags: Flags, ...names: Name[]): Pick<Flags, Name> {
  const given = names.filter((name) => flags[name] !== undefined);
  return Object.fromEntries(given.map((name) => [name, flags[name]])) as Pick<Flags, Name>;
}

export function wholeNumber(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number.');
}

export function byteSize(text: string): number {
  const [, number, unit] = /^(\d+(?:\.\d+)?) ?([kmgt]?)(?:i?b)?$/i.exec(text) ?? [];
  if (number === undefined) throw new InvalidArgumentError('It must be a size such as 512M or 2G.');
  return Math.round(Number(number) * 1024 ** ' kmgt'.indexOf(unit.toLowerCase() || ' '));
}

export const repeatable = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const commaList = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean),
];

export const lowerCase = (text: string): string => text.toLowerCase();

export const dialectOption = (description: string): Option =>
  new Option('--dialect <name>', description).choices(Object.keys(dialects));

export const withExamples = (command: Command, ...examples: string[]): Command =>
  command.addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`);

/** Makes commander store an option's value under `name`, instead of the name derived from its flag. */
export function storedAs(name: string, option: Option): Option {
  option.attributeName = () => name;
  return option;
}

/** Parses one `--header`. It avoids commander's own errors, which would print the argument and any secret in it. */
function addHeader(text: string, earlier: HeaderFields = {}): HeaderFields {
  const colon = text.indexOf(':');
  if (colon === -1) throw new SurtkitError('bad-option', "write --header as 'Name: value'");
  const name = text.slice(0, colon).trim().toLowerCase();
  const value = text.slice(colon + 1).trim();
  checkHeader(name, value);
  if (!Object.hasOwn(earlier, name)) return { ...earlier, [name]: value };
  return { ...earlier, [name]: [earlier[name], value].join(name === 'cookie' ? '; ' : ', ') };
}

export const headerOption = (description: string): Option =>
  storedAs('headers', new Option('--header <name: value>', description).argParser(addHeader));

export function addRemoteOptions(command: Command): Command {
  return command
    .addOption(headerOption('send this to the servers that you name; repeatable'))
    .option(
      '--timeout <seconds>',
      'try a request again after this long without a byte (default: 30)',
      (text) => 1000 * wholeNumber(text),
    )
    .option('--retries <n>', 'how often to try a failed request again (default: 4)', wholeNumber);
}

export type RemoteFlags = Pick<RemoteOptions, 'headers' | 'timeout' | 'retries'>;

export const remoteOptionsOf = (flags: RemoteFlags): RemoteFlags => pick(flags, 'headers', 'timeout', 'retries');

export const addIndexReadingOptions = (command: Command): Command =>
  addRemoteOptions(
    command.option('--shards-at <folder|url>', "where a ZipNum's shards are, if not beside its summary"),
  );

export type IndexReadingFlags = RemoteFlags & Pick<ReachOptions, 'shardsAt'>;

export const indexReadingOptionsOf = (flags: IndexReadingFlags): ReachOptions => ({
  ...remoteOptionsOf(flags),
  ...pick(flags, 'shardsAt'),
});

export const addThreadOption = (command: Command): Command =>
  command.option('--threads <n>', 'how many cores to use (default: all)', wholeNumber);

export const addOutputOptions = (command: Command, formats: string): Command =>
  command
    .option('-o, --output <file>', 'write here, whole or not at all; the name implies a format (default: stdout)')
    .option('--format <name>', formats, lowerCase)
    .option('--legend <letters>', 'the columns of classic CDX, such as "N b a m s k r V g"');

export type FormatFlags = Pick<OutputOptions, 'format' | 'legend'>;

export const outputOptionsOf = (flags: FormatFlags): OutputOptions => pick(flags, 'format', 'legend');

export const addSortedOutputOptions = (command: Command): Command =>
  addThreadOption(addOutputOptions(command, 'cdxj (default), cdx, cdx9, json, csv, parquet, zipnum or zipnum-meta'))
    .option('-l, --lines <n>', 'lines in a ZipNum block (default: 3000, and 300 with !meta)', wholeNumber)
    .option('--shard-size <size>', 'start a new ZipNum shard after this many bytes', byteSize)
    .option('--memory <size>', 'about how much memory sorting may use (default: 512M)', byteSize)
    .option('--temp-dir <folder>', 'where sorting spills to (default: beside the output)');

export interface SortedOutputFlags extends OutputFlags, FormatFlags, SortOptions, ThreadOptions {
  readonly lines?: number;
  readonly shardSize?: number;
}

export const sortOptionsOf = (flags: SortOptions): SortOptions => pick(flags, 'memory', 'tempDir');

export const sortedOutputOptionsOf = (flags: SortedOutputFlags): OutputOptions & SortOptions & ThreadOptions => ({
  ...outputOptionsOf(flags),
  ...sortOptionsOf(flags),
  ...pick(flags, 'threads', 'shardSize'),
  linesPerBlock: flags.lines,
});

export interface OutputFlags {
  readonly output?: string;
}

export const destinationOf = ({ output }: OutputFlags): string | NodeJS.WriteStream =>
  output === undefined || output === '-' ? process.stdout : output;

export function standardInput(whatIsMissing: string): NodeJS.ReadStream {
  if (isTerminal('stdin')) throw new SurtkitError('bad-option', `name ${whatIsMissing}, or pipe them in; see --help`);
  return process.stdin;
}

/** `-` stands for standard input. */
export const withStdin = (inputs: readonly string[]): (string | NodeJS.ReadStream)[] =>
  inputs.map((input) => (input === '-' ? process.stdin : input));
