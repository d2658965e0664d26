import { SurtkitError } from '../errors.js';
import { completeUrl } from '../lookup/ranges.js';
import { trimEnd } from '../url/byte-string.js';
import { comparableSurt, soundSurt } from '../url/heritrix.js';
import { PrefixSet } from '../url/prefix-set.js';
import { nameOfInput, readLines, type TextInput } from '../source/node/text-lines.js';
import { looksLikeUrl } from './url-list.js';

const HERITRIX_PREFIX = /^(?:[a-z][a-z\d+.-]*:\/\/)?\(/i;
/** The start of an index key, such as `com,example)/docs`. */
const KEY_PREFIX = /^[a-z\d-]+,(?:[\w-]+,)*(?:[\w-]+(?::\d+)?\).*)?$/i;

/** A URL in the form that prefixes are made for. The blank marks its end. User info must not get it past a rule. */
export const scopeForm = (url: string): string =>
  soundSurt(url, ' ') ?? `${comparableSurt(completeUrl(url).replace(/^(\w+:\/\/)[^/?#]*@/, '$1'))} `;

/** With and without `www`, which keys do not tell apart. */
function withWww(form: string): string[] {
  const bare = form.replace(/(?<=,.*,)www\d*,(?=[:)])/, '');
  return [...new Set([form, bare, bare.replace(/,(?=[:)])/, ',www,')])];
}

/** The prefixes that a rule stands for, or `undefined` if it is no rule. */
function prefixesOf(rule: string): string[] | undefined {
  if (HERITRIX_PREFIX.test(rule)) return [rule.toLowerCase().replace(/^(?:https?:\/\/)?\(/, 'http://(')];
  if (KEY_PREFIX.test(rule) && rule.includes(')'))
    return withWww(`http://(${rule.toLowerCase().replace(/(?::\d+)?\)/, ',$&')}`);
  if (KEY_PREFIX.test(rule) && rule.split(',').length > 2) return [`http://(${rule.toLowerCase()}`];

  const url = rule.replace(/^(https?:\/\/)?\*?\./i, '$1');
  const isOpen = url.endsWith('*');
  const isSuffix = url !== rule && /^[a-z]+$/i.test(url);
  if (!isSuffix && (!looksLikeUrl(url) || /^[^/]*\s/.test(url))) return undefined;
  const form = scopeForm(isOpen ? url.slice(0, -1) : url).trimEnd();
  if (!/^(?:\w+:\/\/)?[^/?]*$/.test(url) || !form.includes(')')) {
    if (isOpen || form.endsWith('/')) return withWww(form);
    return withWww(form).flatMap((start) => [`${start} `, `${start}/`, start + (form.includes('?') ? '&' : '?')]);
  }
  // A host covers its subdomains and ports. An address has none of the first.
  const host = form.slice(0, form.indexOf(')'));
  return host.endsWith(',')
    ? [host, ...withWww(form).map((other) => other.slice(0, other.indexOf(')') + 1))].filter(
        (prefix) => prefix === host || !prefix.startsWith(host),
      )
    : [`${host})`, `${host}:`];
}

/** Without a comment, Heritrix's plus sign, or what a spreadsheet adds. A SURT prefix may end in a comma of its own. */
function ruleIn(line: string): string {
  let rule = line.trim();
  if (/[\s";]|,$/.test(rule))
    rule = rule
      .replace(/\s#.*/, '')
      .trim()
      .replace(/^"(.*)"[,;]*$/, '$1')
      .trim();
  const padding = !rule.includes(')') && /[(,].*\w,[,;]*$/.test(rule) ? ';' : ',;';
  return trimEnd(rule.replace(/^\+\s*/, ''), (code) => padding.includes(String.fromCharCode(code))).replace(
    /,,+$/,
    ',',
  );
}

/** A part of the web, made of hosts with their subdomains, URLs with what lies below them, and Heritrix SURT prefixes. */
export class Scope {
  /** @internal */
  readonly prefixes: PrefixSet;

  /** A rule is `example.com`, `https://example.com/docs` or `http://(com,example,`. Scheme and `www` do not matter in the first two. */
  constructor(rules: Iterable<string>) {
    const prefixes: string[] = [];
    for (const rule of rules) {
      const own = prefixesOf(rule);
      if (!own) throw new SurtkitError('bad-option', `${JSON.stringify(rule)} is not a host, a URL or a SURT prefix`);
      prefixes.push(...own);
    }
    this.prefixes = new PrefixSet(prefixes);
  }

  /** Reads files with one rule to a line. A title above the first rule is passed over; any other stray line is an error. */
  static async read(inputs: TextInput | readonly TextInput[], onWarning?: (message: string) => void): Promise<Scope> {
    const prefixes: string[] = [];
    for (const input of [inputs].flat()) {
      const file = nameOfInput(input);
      const before = prefixes.length;
      let number = 0;
      let stray: string | undefined;
      for await (const lines of readLines(input)) {
        for (const line of lines) {
          number++;
          const rule = ruleIn(line);
          if (rule === '' || rule.startsWith('#')) continue;
          const own = prefixesOf(rule);
          if (own) prefixes.push(...own);
          else stray = `line ${number} is not a host, a URL or a SURT prefix: ${JSON.stringify(rule.slice(0, 60))}`;
          if (!own && prefixes.length > before) throw new SurtkitError('bad-option', stray!, { file });
        }
      }
      if (stray && prefixes.length === before) throw new SurtkitError('bad-option', stray, { file });
      if (stray) onWarning?.(`${file}: ${stray}; it is taken for a title`);
    }
    return Object.assign(new Scope([]), { prefixes: new PrefixSet(prefixes) });
  }

  covers(url: string): boolean {
    return this.prefixes.covers(scopeForm(url));
  }
}
