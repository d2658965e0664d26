import { trimEnd } from '../../core/byte-string.js';
import { SurtkitError } from '../../core/errors.js';
import { checkArgument, FUNCTION, ITERABLE, TEXT, urlText } from '../../core/options.js';
import { nameOfInput, readLines, type TextInput } from '../../node/text-lines.js';
import { PrefixSet } from '../../url/prefix-set.js';
import { TEXT_INPUT } from '../option-tables.js';
import { heritrixForm, keyOf, prefixesOf, type Prefixes } from './scope-rules.js';

const NO_RULE = 'is not a host, a URL or a SURT prefix';
/** A line that starts with something like a URL was meant as a rule, not as a title. */
const STARTS_WITH_URL = /^\S*(?:\w\.\w+\/|:\/\/)/;

/** The rule in a line, without a comment, Heritrix's plus sign, or the quotes and separators that a spreadsheet adds. */
function ruleIn(line: string): string {
  let rule = line.trim();
  if (/[\s";]|,$/.test(rule))
    rule = rule
      .replace(/\s#.*/, '')
      .trim()
      .replace(/^"(.*)"[,;]*$/, '$1')
      .trim();
  // A SURT prefix may end in a comma of its own, which must stay.
  const isOpenSurtPrefix = !rule.includes(')') && /[(,].*\w,[,;]*$/.test(rule);
  const padding = isOpenSurtPrefix ? ';' : ',;';
  const trimmed = trimEnd(rule.replace(/^\+\s*/, ''), (code) => padding.includes(String.fromCharCode(code)));
  return trimmed.replace(/,,+$/, ',');
}

function isTableHeading(line: string): boolean {
  const cells = line.split(/[,;\t]/);
  return (
    cells.length > 1 &&
    !line.includes('(') &&
    !line.includes(')') &&
    cells.some((cell) => /^"?(?:url|host|domain|rule|prefix)s?"?$/i.test(cell))
  );
}

function addRule(all: Prefixes, rule: string): boolean {
  const own = prefixesOf(rule);
  if (!own) return false;
  for (const prefix of own.heritrix) all.heritrix.push(prefix);
  for (const prefix of own.keys) all.keys.push(prefix);
  return true;
}

async function addRulesOf(all: Prefixes, input: TextInput, onWarning?: (message: string) => void): Promise<void> {
  const file = nameOfInput(input);
  let number = 0;
  let hasRule = false;
  let stray: string | undefined;
  for await (const lines of readLines(input)) {
    for (const line of lines) {
      number++;
      const rule = ruleIn(line);
      if (rule === '' || rule.startsWith('#')) continue;
      if (!hasRule && isTableHeading(rule))
        throw new SurtkitError('bad-option', `line ${number} heads a table; keep only the column with the rules`, {
          file,
        });
      if (addRule(all, rule)) hasRule = true;
      else {
        stray = `line ${number} ${NO_RULE}: ${JSON.stringify(rule.slice(0, 60))}`;
        if (hasRule || STARTS_WITH_URL.test(rule)) throw new SurtkitError('bad-option', stray, { file });
      }
    }
  }
  if (stray && !hasRule) throw new SurtkitError('bad-option', stray, { file });
  if (stray) onWarning?.(`${file}: ${stray}; it is taken for a title`);
}

/** A part of the web, made of hosts with their subdomains, URLs with what lies below them, and Heritrix SURT prefixes. */
export class Scope {
  #heritrix: PrefixSet | undefined;
  #keys: PrefixSet | undefined;

  /**
   * A rule is `example.com`, `https://example.com/docs` or `http://(com,example,`. The first two kinds match by key,
   * and so cover every spelling of a URL.
   */
  constructor(rules: Iterable<string>) {
    const all: Prefixes = { heritrix: [], keys: [] };
    checkArgument('the rules', rules, ITERABLE);
    for (const rule of rules) {
      checkArgument('a rule', rule, TEXT);
      if (!addRule(all, rule)) throw new SurtkitError('bad-option', `${JSON.stringify(rule)} ${NO_RULE}`);
    }
    this.#take(all);
  }

  #take({ heritrix, keys }: Prefixes): this {
    this.#heritrix = heritrix.length > 0 ? new PrefixSet(heritrix) : undefined;
    this.#keys = keys.length > 0 ? new PrefixSet(keys) : undefined;
    return this;
  }

  /** Reads files with one rule per line. A title above the first rule is skipped; any other stray line is an error. */
  static async read(inputs: TextInput | readonly TextInput[], onWarning?: (message: string) => void): Promise<Scope> {
    const all: Prefixes = { heritrix: [], keys: [] };
    if (onWarning !== undefined) checkArgument('onWarning', onWarning, FUNCTION);
    for (const input of [inputs].flat()) {
      checkArgument('an input', input, TEXT_INPUT);
      await addRulesOf(all, input, onWarning);
    }
    return new Scope([]).#take(all);
  }

  covers(url: string | URL): boolean {
    const text = urlText(url);
    return this.#heritrix?.covers(heritrixForm(text)) === true || this.#keys?.covers(`${keyOf(text)} `) === true;
  }
}
