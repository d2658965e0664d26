import { SurtkitError } from '../core/errors.js';

/** The field names of a classic CDX file's columns, in order. */
export type Legend = readonly string[];

/** The field name of CDX column `u`, the WARC record ID, which wget uses for deduplication. */
export const RECORD_ID = 'warc-record-id';

const FIELD_OF_LETTER: Readonly<Record<string, string>> = {
  N: 'urlkey',
  b: 'timestamp',
  a: 'url',
  m: 'mime',
  s: 'status',
  k: 'digest',
  r: 'redirect',
  M: 'robotflags',
  S: 'length',
  V: 'offset',
  g: 'filename',
  u: RECORD_ID,
  A: 'canonical-url',
  e: 'ip',
  h: 'host',
  c: 'old-checksum',
  n: 'uncompressed-length',
  v: 'uncompressed-offset',
  R: 'canonical-redirect',
  D: 'dat-offset',
  d: 'uncompressed-dat-offset',
};

export const CDX11 = 'N b a m s k r M S V g';
export const CDX9 = 'N b a m s k r V g';

/** Parses a legend such as `N b a m s k r V g`. An unknown letter is used as its own field name. */
export function parseLegend(letters: string): Legend {
  const columns = letters
    .replace(/^\s*CDX\s/, '')
    .trim()
    .split(/\s+/);
  // Old files have no SURT column (`N`), and use the canonical URL (`A`) as their key.
  const key = columns.includes('N') ? 'N' : 'A';
  return columns.map((letter) => {
    if (letter === key) return 'urlkey';
    return Object.hasOwn(FIELD_OF_LETTER, letter) ? FIELD_OF_LETTER[letter] : letter;
  });
}

/** Whether lines start with key and timestamp, as those of a searchable index must. */
export const isKeyed = (legend: Legend): boolean => legend[0] === 'urlkey' && legend[1] === 'timestamp';

export function checkLegend(letters: string): void {
  const unknown = letters
    .trim()
    .split(/\s+/)
    .find((letter) => !/^[a-z]$/i.test(letter));
  if (unknown === undefined) return;
  throw new SurtkitError(
    'bad-option',
    `unknown CDX legend letter "${unknown}"; choose from ${Object.keys(FIELD_OF_LETTER).join(' ')}`,
  );
}
