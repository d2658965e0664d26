import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { explainSystemError } from '../core/errors.js';
import { convertOutbackRules } from '../lookup/access/outbackcdx.js';
import type { RuleText } from '../lookup/access/rule.js';
import { refuseOverwriting } from '../node/output/destination.js';
import { writeTo } from '../node/output/publication.js';
import { destinationOf, withExamples, type OutputFlags } from './options.js';

interface ConvertRulesFlags extends OutputFlags {
  readonly accessPoint: string;
}

function read(file: string): RuleText {
  try {
    return { file, text: readFileSync(file, 'utf8') };
  } catch (error) {
    throw explainSystemError(error, 'unreadable', file);
  }
}

async function run(rules: string, policies: string, flags: ConvertRulesFlags): Promise<void> {
  refuseOverwriting(flags.output, [rules, policies]);
  const text = convertOutbackRules(read(rules), read(policies), flags.accessPoint);
  await writeTo(destinationOf(flags), [Buffer.from(text)]);
}

export function define(command: Command): void {
  command
    .description("convert OutbackCDX's access rules to an .aclj file")
    .argument('<rules>', 'the JSON of /NAME/access/rules')
    .argument('<policies>', 'the JSON of /NAME/access/policies')
    .option('--access-point <name>', 'the one that holds for everybody; the others become users', 'public')
    .option('-o, --output <file>', 'write here, whole or not at all (default: stdout)')
    .action(run);
  withExamples(command, 'surtkit convert-rules rules.json policies.json -o access.aclj');
}
