import type { Command } from 'commander';
import type { SurtkitError } from '../core/errors.js';
import { formatCount, plural } from '../core/units.js';
import type { VerifyFinding } from '../jobs/verify/findings.js';
import { verifyArchives, type Verification } from '../jobs/verify/verify.js';
import { writeTo } from '../node/output/publication.js';
import type { ThreadOptions } from '../node/threads/pool.js';
import type { SortOptions } from '../sort/sorter.js';
import {
  addIndexReadingOptions,
  addThreadOption,
  indexReadingOptionsOf,
  pick,
  repeatable,
  withExamples,
  withStdin,
  type IndexReadingFlags,
} from './options.js';
import { Reporter } from './reporter.js';
import { EXIT, noteStatus } from './status.js';
import { isTerminal, printable, say } from './terminal.js';

interface VerifyFlags extends IndexReadingFlags, SortOptions, ThreadOptions {
  readonly index?: string[];
  readonly json?: boolean;
}

/** Findings are printed as they come, since there may be millions. */
interface VerdictPrinter {
  finding(finding: VerifyFinding, isFirst: boolean): string;
  end(verification: Verification, errors: readonly SurtkitError[]): string;
}

const AS_TEXT: VerdictPrinter = {
  finding({ file, offset, url, cause }) {
    const place = [file, offset === undefined ? undefined : `offset ${offset}`, url].filter(Boolean).join(', ');
    return `${printable(`${place}: ${cause}`)}\n`;
  },
  end({ archives, records, digests, findingCount, unchecked }, errors) {
    const lines = unchecked.map(({ what, count, file }) =>
      count === 1 ? `Unchecked: ${what} (${file})` : `Unchecked: ${what} (${formatCount(count)}, first in ${file})`,
    );
    const read = `${plural(records, 'record')} in ${plural(archives, 'archive')}, ${plural(digests, 'matching digest')}`;
    const failures = errors.length > 0 ? `, but ${plural(errors.length, 'input')} could not be read` : '';
    lines.push(`${read}: ${findingCount === 0 ? 'no faults' : plural(findingCount, 'fault')}${failures}.`);
    return `${lines.map(printable).join('\n')}\n`;
  },
};

const JSON_START = '{"findings":[';

const AS_JSON: VerdictPrinter = {
  finding: (finding, isFirst) => `${isFirst ? JSON_START : ','}\n${JSON.stringify(finding)}`,
  end(verification, errors) {
    const rest = {
      ...verification,
      findings: undefined,
      errors: errors.map(({ file, offset, reason }) => ({ file, offset, cause: reason })),
    };
    return `${verification.findingCount === 0 ? JSON_START : '\n'}],${JSON.stringify(rest).slice(1)}\n`;
  },
};

const print = (text: string): Promise<unknown> => writeTo(process.stdout, [Buffer.from(text)]);

async function run(inputs: string[], flags: VerifyFlags): Promise<void> {
  const printer = flags.json ? AS_JSON : AS_TEXT;
  const reporter = new Reporter(isTerminal('stderr'));
  const errors: SurtkitError[] = [];
  let printed = 0;
  const verifying = verifyArchives(withStdin(inputs), {
    ...pick(flags, 'threads', 'tempDir'),
    ...pick(reporter.options, 'onProgress', 'onWarning'),
    ...indexReadingOptionsOf(flags),
    index: flags.index && withStdin(flags.index),
    onFinding(finding) {
      noteStatus(EXIT.nothing);
      printed++;
      return print(printer.finding(finding, printed === 1));
    },
    onError(error) {
      noteStatus(EXIT.error);
      errors.push(error);
      say(error.message);
    },
  });
  await print(printer.end(await reporter.watch(verifying), errors));
}

export function define(command: Command): void {
  command
    .description('check the checksums, digests and headers of archives, and their manifests and indexes')
    .argument('<input...>', 'files, folders, https:// and s3:// URLs, or - for stdin')
    .option('--index <index>', 'also check that this index lists the archives rightly; repeatable', repeatable)
    .option('--temp-dir <folder>', "where a large index is sorted (default: the system's folder)")
    .option('--json', 'print JSON');
  addIndexReadingOptions(addThreadOption(command)).action(run);
  withExamples(command, 'surtkit verify site.wacz', 'surtkit verify crawl/ --index index.cdxj --json');
}
