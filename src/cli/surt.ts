import { Option, type Command } from 'commander';
import { writeToStream } from '../node/output/stream.js';
import { dialects, type DialectName } from '../url/dialects.js';
import type { SurtOptions } from '../url/keys.js';
import { canonicalize, explainSurt, surt } from '../url/surt.js';
import { dialectOption, standardInput, withExamples } from './options.js';
import { printable } from './terminal.js';

interface SurtFlags {
  readonly dialect?: DialectName;
  readonly explain?: boolean;
  readonly compare?: boolean;
  readonly canonical?: boolean;
}

function table(url: string, rows: [string, string][]): string {
  const width = Math.max(...rows.map(([label]) => label.length));
  return [printable(url), ...rows.map(([label, key]) => `  ${label.padEnd(width)}  ${key}`)].join('\n');
}

function explainKey(url: string, options: SurtOptions): string {
  const rows = explainSurt(url, options).map(({ step, key }): [string, string] => [step, key]);
  return table(url, rows);
}

function compareDialects(url: string): string {
  const names = Object.keys(dialects) as DialectName[];
  const rows = names.map((dialect): [string, string] => [dialect, surt(url, { dialect })]);
  return table(url, rows);
}

/** Chooses what is printed for each URL. */
function describer(flags: SurtFlags): (url: string) => string {
  const options: SurtOptions = { dialect: flags.dialect };
  if (flags.explain) return (url) => explainKey(url, options);
  if (flags.compare) return compareDialects;
  if (flags.canonical) return (url) => printable(canonicalize(url, options));
  // A call without options takes the fastest path.
  return flags.dialect ? (url) => surt(url, options) : (url) => surt(url);
}

async function run(urls: string[], flags: SurtFlags): Promise<void> {
  const describe = describer(flags);
  const textOf = (batch: string[]): string => batch.reduce((text, url) => `${text}${describe(url)}\n`, '');
  if (urls.length > 0) return writeToStream(process.stdout, [Buffer.from(textOf(urls))]);
  const { readLines } = await import('../node/text-lines.js');
  async function* chunks(): AsyncGenerator<Buffer> {
    for await (const lines of readLines(standardInput('URLs'))) yield Buffer.from(textOf(lines));
  }
  await writeToStream(process.stdout, chunks());
}

export function define(command: Command): void {
  command
    .description('print the key of each URL')
    .argument('[url...]', 'default: the lines of stdin, each of which gets one line')
    .addOption(dialectOption('the key function (default: pywb)'))
    .addOption(new Option('--explain', 'show each step that changed the URL').conflicts(['compare', 'canonical']))
    .addOption(new Option('--compare', 'show the key in every dialect').conflicts('canonical'))
    .option('--canonical', 'print the canonical URL instead of the key')
    .action(run);
  withExamples(
    command,
    "surtkit surt 'https://www.Example.com/a/?b=2&a=1'",
    'surtkit surt --compare https://example.com/dir/',
    'surtkit surt < urls.txt',
  );
}
