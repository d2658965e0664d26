import { SurtkitError } from '../errors.js';
import { escapeBlanks } from '../url/percent.js';
import { blankCapture, fieldText, setField, type Capture } from './capture.js';
import { withoutAlgorithm } from './digest.js';

/** The field names of a classic CDX file's columns, in order. */
export type Legend = readonly string[];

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

/** Reads letters such as `N b a m s k r V g`. A letter without a known meaning names its own field. */
export function parseLegend(letters: string): Legend {
  const columns = letters
    .replace(/^\s*CDX\s/, '')
    .trim()
    .split(/\s+/);
  // Old files have no SURT column, and are filed under the canonical URL.
  const key = columns.includes('N') ? 'N' : 'A';
  return columns.map((letter) =>
    letter === key ? 'urlkey' : Object.hasOwn(FIELD_OF_LETTER, letter) ? FIELD_OF_LETTER[letter] : letter,
  );
}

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

/** Without a legend, the number of columns tells them apart, as in pywb. */
const LEGEND_BY_WIDTH = /* @__PURE__ */ new Map(
  ['N b a m s k S', CDX9, 'N b a m s k r M V g', CDX11]
    .flatMap((letters) => [letters, `${letters} orig.length orig.offset orig.filename`])
    .map(parseLegend)
    .sort((a, b) => Number(b.includes('orig.length')) - Number(a.includes('orig.length')))
    .map((legend) => [legend.length, legend]),
);

export function tryParseClassic(line: string, declared: Legend | undefined): Capture | undefined {
  let values = line.trimEnd().split(' ');
  const urlColumn = declared?.indexOf('url') ?? -1;
  const surplus = values.length - (declared?.length ?? 0);
  // Some indexers leave spaces in the URL. The media type or status after it shows that nothing else has shifted.
  if (
    urlColumn !== -1 &&
    surplus > 0 &&
    /\/|^(?:-|unk)$/.test(values[urlColumn + surplus + 1]) &&
    /^(?:\d{3}|-)$/.test(values[urlColumn + surplus + 2])
  ) {
    values = values.toSpliced(urlColumn, surplus + 1, values.slice(urlColumn, urlColumn + surplus + 1).join('%20'));
  }
  const legend = declared?.length === values.length ? declared : LEGEND_BY_WIDTH.get(values.length);
  if (!legend) return undefined;
  const capture = blankCapture(
    values[Math.max(0, legend.indexOf('urlkey'))],
    values[legend.indexOf('timestamp')] ?? '',
  );
  legend.forEach((name, column) => {
    if (name !== 'urlkey' && name !== 'timestamp' && values[column] !== '-') setField(capture, name, values[column]);
  });
  return capture;
}

export function formatClassic(capture: Capture, legend: Legend): string {
  return legend
    .map((name) => {
      const text = fieldText(capture, name) ?? '';
      return escapeBlanks(name === 'digest' ? withoutAlgorithm(text) : text) || '-';
    })
    .join(' ');
}
