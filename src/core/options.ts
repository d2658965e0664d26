// Checks what callers give to the public functions, since JavaScript callers have no compiler to do so.
import { SurtkitError } from './errors.js';

/** Describes and tests the values that an option or argument accepts. */
export interface Kind {
  /** Completes the message "… must be". An option without a description is internal, and is never suggested. */
  readonly description?: string;
  readonly accepts: (value: unknown) => boolean;
}

/** Maps each option of an interface to its `Kind`. The compiler refuses a table that leaves an option out. */
export type OptionTable<Options> = { readonly [Name in keyof Options]-?: Kind };

export const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;
export const isText = (value: unknown): value is string => typeof value === 'string';
export const isTexts = (value: unknown): boolean => Array.isArray(value) && value.every(isText);
export const hasMethod = (value: unknown, name: PropertyKey): boolean =>
  isObject(value) && typeof Reflect.get(value, name) === 'function';

export const TEXT: Kind = { description: 'a string', accepts: isText };
export const TEXTS: Kind = { description: 'an array of strings', accepts: isTexts };
export const NUMBER: Kind = { description: 'a number', accepts: (value) => typeof value === 'number' };
export const BOOLEAN: Kind = { description: 'true or false', accepts: (value) => typeof value === 'boolean' };
export const FUNCTION: Kind = { description: 'a function', accepts: (value) => typeof value === 'function' };
export const ITERABLE: Kind = {
  description: 'an array or other iterable',
  accepts: (value) => hasMethod(value, Symbol.iterator),
};
export const INTERNAL: Kind = { accepts: () => true };
export const BODY: Kind = {
  description: 'a string or a Uint8Array',
  accepts: (value) => isText(value) || ArrayBuffer.isView(value),
};

/** Names only the type of a value, since its text can hold a secret. */
function describe(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (Array.isArray(value)) return 'this array';
  return isObject(value) ? 'this object' : `a ${typeof value}`;
}

function wrongKind(name: string, value: unknown, description: string | undefined, option?: string): SurtkitError {
  return new SurtkitError('bad-option', `${name} must be ${description}, not ${describe(value)}`, { option });
}

export function checkArgument(name: string, value: unknown, kind: Kind): void {
  if (!kind.accepts(value)) throw wrongKind(name, value, kind.description);
}

/** The text of a URL that was given as a string or as a `URL`. */
export function urlText(url: string | URL): string {
  if (typeof url === 'string') return url;
  if (url instanceof URL) return url.href;
  throw wrongKind('the URL', url, 'a string or a URL');
}

/** Returns the Levenshtein distance of two names, or 1 if one is a prefix of the other. */
function distanceOf(given: string, known: string): number {
  if (given !== known && (given.startsWith(known) || known.startsWith(given))) return 1;
  let above = Array.from({ length: known.length + 1 }, (_, column) => column);
  for (const letter of given) {
    const row = [above[0] + 1];
    for (let column = 0; column < known.length; column++) {
      const replacing = above[column] + (letter === known[column] ? 0 : 1);
      row.push(Math.min(replacing, above[column + 1] + 1, row[column] + 1));
    }
    above = row;
  }
  return above[known.length];
}

const MAX_TYPING_ERRORS = 2;

function unknownOption(name: string, table: Readonly<Record<string, Kind>>): SurtkitError {
  const names = Object.keys(table).filter((known) => table[known].description);
  const distances = names.map((known) => distanceOf(name.toLowerCase(), known.toLowerCase()));
  const least = Math.min(...distances);
  const option = least <= MAX_TYPING_ERRORS ? names[distances.indexOf(least)] : undefined;
  const advice = option ? `did you mean ${option}?` : `choose from ${names.join(', ')}`;
  return new SurtkitError('bad-option', `unknown option "${name}"; ${advice}`, { option });
}

/** Refuses an option that the table lacks, or a value of the wrong kind. A value of `undefined` counts as not given. */
export function checkOptions(options: unknown, table: Readonly<Record<string, Kind>>): void {
  if (!isObject(options) || Array.isArray(options)) throw wrongKind('the options', options, 'an object');
  for (const name in options) {
    const value = (options as Record<string, unknown>)[name];
    if (value === undefined) continue;
    const kind = table[name];
    // An inherited property of the table, such as `constructor`, has no `accepts`, so it counts as unknown.
    if (!kind?.accepts) throw unknownOption(name, table);
    if (!kind.accepts(value)) throw wrongKind(name, value, kind.description, name);
  }
}

/** Keeps only the options that a table lists, so that a public function does not refuse the others as unknown. */
export function pickOptions<Options extends object>(options: NoInfer<Options>, table: OptionTable<Options>): Options {
  const names = Object.keys(table) as (keyof Options)[];
  const given = names.filter((name) => options[name] !== undefined);
  return Object.fromEntries(given.map((name) => [name, options[name]])) as Options;
}
