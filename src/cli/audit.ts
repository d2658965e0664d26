import type { Command } from 'commander';
import { formatCount, plural } from '../core/units.js';
import { auditIndex, type Audit, type AuditOptions } from '../jobs/audit/audit.js';
import type { Finding } from '../jobs/audit/findings.js';
import { writeTo } from '../node/output/publication.js';
import {
  addIndexReadingOptions,
  addThreadOption,
  dialectOption,
  indexReadingOptionsOf,
  pick,
  withExamples,
  withStdin,
} from './options.js';
import { addArchivesOption } from './query-options.js';
import { Reporter } from './reporter.js';
import { EXIT, noteStatus } from './status.js';
import { isTerminal, printable } from './terminal.js';

function describeDialect({ verdict, dialect, candidates }: Audit): string {
  if (verdict === 'ambiguous')
    return `${dialect}, though these lines cannot tell it from ${candidates.slice(1).join(', ')}`;
  if (verdict === 'mixed') return `mixed (${candidates.join(', ')})`;
  return dialect ?? 'unknown; these lines cannot tell';
}

function describe(audit: Audit, expected: string): string[] {
  const lines = [`Captures: ${formatCount(audit.captures)}`, `Dialect: ${describeDialect(audit)}`];
  const list = (label: string, finding: Finding | undefined, indent = ''): void => {
    if (!finding) return;
    lines.push(`${indent}${label}: ${formatCount(finding.count)}`);
    for (const { file, line, detail } of finding.examples.slice(0, 3))
      lines.push(`${indent}  ${file}, line ${line}: ${detail}`);
  };
  lines.push(`Keys that differ from ${expected}: ${formatCount(audit.differentKeys)}`);
  for (const finding of audit.causes) list(finding.cause, finding, '  ');
  list('Keys that no dialect explains', audit.unexplainedKeys);
  list('Lines out of order', audit.disorder);
  list('Malformed lines', audit.malformedLines);
  list('Implausible dates', audit.implausibleDates);
  list('Offsets that do not hold the record', audit.wrongRecords);
  list('Unresolved revisits', audit.unresolvedRevisits);
  const curable = audit.differentKeys - audit.unexplainedKeys.count;
  if (curable > 0) lines.push('', `\`surtkit rekey --dialect ${expected}\` would change ${plural(curable, 'key')}.`);
  else if (audit.disorder.count > 0) lines.push('', '`surtkit merge` would sort it.');
  return audit.hasFaults ? lines : [...lines, '', 'No faults.'];
}

async function run(inputs: string[], flags: AuditOptions & { dialect?: string; json?: boolean }): Promise<void> {
  const reporter = new Reporter(isTerminal('stderr'));
  const options: AuditOptions = {
    ...pick(flags, 'dialect', 'archives', 'verify', 'threads'),
    ...indexReadingOptionsOf(flags),
    ...reporter.options,
  };
  const audit = await reporter.watch(auditIndex(withStdin(inputs), options));
  if (audit.hasFaults) noteStatus(EXIT.nothing);
  const text = flags.json
    ? JSON.stringify(audit, undefined, 1)
    : describe(audit, flags.dialect ?? 'pywb')
        .map(printable)
        .join('\n');
  await writeTo(process.stdout, [Buffer.from(`${text}\n`)]);
}

export function define(command: Command): void {
  command
    .description('tell which dialect built an index, and find what would make lookups miss')
    .argument('<index...>', 'indexes in any format, or - for stdin')
    .addOption(dialectOption('the dialect that the keys should be in (default: pywb)'))
    .option('--no-verify', 'with --archives, do not check records against their digests')
    .option('--json', 'print JSON');
  addIndexReadingOptions(
    addThreadOption(addArchivesOption(command, 'also check every offset and revisit against the archives here')),
  ).action(run);
  withExamples(command, 'surtkit audit index.cdxj', 'surtkit audit index.cdxj --archives crawl/ --json');
}
