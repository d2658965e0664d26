import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { packageRoot } from '../cluster/package-files.js';
import { SurtkitError } from '../core/errors.js';
import { formatCount, plural } from '../core/units.js';
import { writeTo } from '../node/output/publication.js';
import type { CheckOptions } from '../testing/runner.js';
import { dialectOption, pick, wholeNumber, withExamples } from './options.js';
import { EXIT, noteStatus } from './status.js';
import { printable } from './terminal.js';

interface CorpusCase {
  readonly url: string;
  readonly exceptions?: Partial<Record<string, string>>;
}

/** The URLs of the corpus, except those where a dialect deliberately differs from the program that it imitates. */
function corpusUrls(dialect = 'pywb'): string[] {
  const text = readFileSync(join(packageRoot(), 'corpus', 'cases.jsonl'), 'utf8');
  const cases = text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line) as CorpusCase);
  return cases.filter(({ exceptions }) => exceptions?.[dialect] === undefined).map(({ url }) => url);
}

async function run(program: string[], flags: CheckOptions & { dialect?: string; json?: boolean }): Promise<void> {
  const { checkCommand } = await import('../node/check-command.js').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'MODULE_NOT_FOUND') throw error;
    throw new SurtkitError(
      'not-found',
      'this command needs fast-check; install it beside surtkit with `npm install fast-check`',
    );
  });
  const urls = flags.messy ? corpusUrls(flags.dialect) : [];
  const result = await checkCommand(program, { ...pick(flags, 'dialect', 'runs', 'seed', 'messy'), urls });
  const lines = [
    `${formatCount(result.differing)} of ${plural(result.checked, 'URL')} get another key than in ${flags.dialect ?? 'pywb'}.`,
    ...result.counterExamples.flatMap(({ url, expected, actual }) => [
      '',
      url,
      `  expected  ${expected}`,
      `  actual    ${actual}`,
    ]),
  ];
  if (result.differing > 0) noteStatus(EXIT.nothing);
  const text = flags.json ? JSON.stringify(result, undefined, 1) : lines.map(printable).join('\n');
  await writeTo(process.stdout, [Buffer.from(`${text}\n`)]);
}

export function define(command: Command): void {
  command
    .description('compare a canonicalizer of your own with a dialect, and shrink the differences')
    .argument(
      '<command...>',
      'after --: a program that reads URLs and writes keys, one to a line; an empty line rejects a URL',
    )
    .addOption(dialectOption('the dialect to compare with (default: pywb)'))
    .option('--runs <n>', 'how many URLs to generate, besides those of the corpus (default: 10000)', wholeNumber)
    .option('--seed <n>', 'default: 0', wholeNumber)
    .option('--no-messy', 'try only URLs such as a crawler records')
    .option('--json', 'print JSON')
    .action(run);
  withExamples(command, 'surtkit conform --dialect pywb -- python3 my_surt.py');
}
