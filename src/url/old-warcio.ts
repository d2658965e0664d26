// The key functions of warcio.js before 2.3.1. The `warcio` dialect is that of the releases since.
import { decodeUtf8, encodeUtf8 } from '../core/byte-string.js';
import type { Dialect } from './dialects.js';
import { surt } from './keys.js';
import { formatKey } from './layout.js';
import { parseWhatwg } from './parsers/whatwg.js';
import { cut } from './parts.js';
import { decodeOnce, escapeBlanks, formEncode } from './percent.js';
import type { Step } from './step.js';
import { steps } from './steps.js';

/** A query argument with its escapes decoded. One without an `=` has no value. */
interface FormArgument {
  readonly name: string;
  readonly value: string | undefined;
}

const decodeFormText = (text: string): string => decodeUtf8(decodeOnce(text.replaceAll('+', ' ')));
export const encodeFormText = (text: string): string => formEncode(encodeUtf8(text), 'browser');

function parseArgument(argument: string): FormArgument {
  const [name, value] = cut(argument, '=');
  return { name: decodeFormText(name), value: value === undefined ? undefined : decodeFormText(value) };
}

/** Sorts and encodes a query as `URLSearchParams` does. `isBare` picks the empty arguments that get no `=`. */
export function sortAsForm(query: string, isBare = ({ value }: FormArgument) => value === undefined): string {
  const args = query.split('&').filter(Boolean).map(parseArgument);
  args.sort((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)));
  const written = args.map((argument) => {
    const { name, value } = argument;
    return !value && isBare(argument) ? encodeFormText(name) : `${encodeFormText(name)}=${encodeFormText(value ?? '')}`;
  });
  return written.join('&');
}

/** Makes a dialect that writes an empty argument without `=` if the URL did so too and `canFind` accepts its name. */
function droppingEquals(canFind: (name: string) => boolean): Dialect {
  const encodeQuery: Step = (url) => {
    const query = url.query ?? '';
    const written = new Set((url.fragment === undefined ? query : `${query}#${url.fragment}`).split(/[&?]/));
    return { ...url, query: sortAsForm(query, ({ name }) => !written.has(`${name}=`) && canFind(name)) || undefined };
  };
  return { parser: 'warcio', steps: ['stripDefaultPort', encodeQuery, 'stripFragment'] };
}

/** Releases 1.4.8 to 1.5.0 write an `=` after every name. */
const ALWAYS_EQUALS = /* @__PURE__ */ droppingEquals(() => false);
/** Releases 1.5.1 to 2.2 add an `=` to a bare name only if the name needs escapes. */
const EQUALS_AFTER_ESCAPES = /* @__PURE__ */ droppingEquals((name) => encodeFormText(name) === name);
/** Release 2.3.0 adds an `=` to a bare name only if form encoding and `encodeURIComponent` escape it differently. */
const EQUALS_AFTER_FORM_ESCAPES = /* @__PURE__ */ droppingEquals((name) => !/[ !'()~]/.test(name));

const WWW = /www\d*\./;
const LEADING_WWW = /^https?:\/\/www\d*\./;

/** Whether a URL holds a `www.`, but not at the start of its host. */
export const hasInnerWww = (url: string): boolean => WWW.test(url) && !LEADING_WWW.test(url);

/** Releases 1.4.0 to 1.4.7 remove the first `www.`, wherever in the URL it stands. */
function keyWithoutFirstWww(url: string): string {
  if (!/^https?:/.test(url) || !hasInnerWww(url)) return surt(url, { dialect: ALWAYS_EQUALS });
  return surt(url.replace(WWW, ''), { dialect: ALWAYS_EQUALS });
}

/** The key functions of the releases from 1.4.0 to 2.3.0, which all encode the query as a form. */
export const formEncodingReleases: readonly ((url: string) => string)[] = [
  (url) => surt(url, { dialect: EQUALS_AFTER_ESCAPES }),
  (url) => surt(url, { dialect: EQUALS_AFTER_FORM_ESCAPES }),
  (url) => surt(url, { dialect: ALWAYS_EQUALS }),
  keyWithoutFirstWww,
];

const dropQuery: Step = (url) => ({ ...url, query: undefined, fragment: undefined });

/** Releases before 1.4 keep `www`, leave out the query, and lower the case last. */
export function keyWithoutQuery(url: string): string {
  const parts = /^https?:/i.test(url) ? parseWhatwg(url) : undefined;
  if (!parts) return escapeBlanks(url) || '-';
  return escapeBlanks(decodeUtf8(formatKey(steps.stripDefaultPort(dropQuery(parts)), {}))).toLowerCase();
}
