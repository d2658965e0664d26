import { isWhitespace, trimEnd } from '../core/byte-string.js';
import { CDX11, CDX9, parseLegend, type Legend } from './legend.js';

/** In a file without a legend, the number of columns tells which legend is meant, as in pywb. */
const LEGEND_BY_WIDTH = /* @__PURE__ */ new Map(
  ['N b a m s k S', CDX9, 'N b a m s k r M V g', CDX11]
    .flatMap((letters) => [letters, `${letters} orig.length orig.offset orig.filename`])
    .map(parseLegend)
    .sort((a, b) => Number(b.includes('orig.length')) - Number(a.includes('orig.length')))
    .map((legend) => [legend.length, legend]),
);
const USUAL_LEGENDS = /* @__PURE__ */ [CDX11, CDX9].map(parseLegend);

const NUMBER = /^-?\d*$/;
const NO_NUMBER = /\D/;

/** The pattern that each column's value must match, which detects columns that have shifted. */
const SHAPES = new Map([
  ['mime', NO_NUMBER],
  ['status', NUMBER],
  ['robotflags', NO_NUMBER],
  ['length', NUMBER],
  ['offset', NUMBER],
  ['filename', NO_NUMBER],
  ['orig.length', NUMBER],
  ['orig.offset', NUMBER],
]);

/** The columns in which some indexers leave spaces, each with the text that replaces a space in it. */
const SPACES = Object.entries({ url: '%20', mime: ' ', redirect: '%20', filename: ' ' });

const fits = (values: readonly string[], legend: Legend): boolean =>
  legend.every((name, column) => SHAPES.get(name)?.test(values[column]) ?? true);

/** Fits a line that has more words than columns, by joining the words of the one column that holds spaces. */
function joinSurplus(words: readonly string[], legend: Legend): string[] | undefined {
  const width = words.length - legend.length + 1;
  for (const [name, space] of width > 1 ? SPACES : []) {
    const column = legend.indexOf(name);
    if (column === -1 || words[column] === '-') continue;
    const values = words.toSpliced(column, width, words.slice(column, column + width).join(space));
    // If the URL had swallowed the media type, the `mime` column would no longer look like one.
    const hasType = name !== 'url' || /\/|^(?:-|unk)$/.test(values[legend.indexOf('mime')] ?? '');
    if (hasType && fits(values, legend)) return values;
  }
  return undefined;
}

/**
 * Splits a classic CDX line into values, with their legend. An unexpected column count passes only if the values fit.
 */
export function columnsOf(line: string, declared: Legend | undefined): [readonly string[], Legend] | undefined {
  const words = trimEnd(line, isWhitespace).split(' ');
  if (declared?.length === words.length) return [words, declared];
  const guessed = LEGEND_BY_WIDTH.get(words.length);
  if (guessed && fits(words, guessed)) return [words, guessed];
  for (const legend of declared ? [declared] : USUAL_LEGENDS) {
    const values = joinSurplus(words, legend);
    if (values) return [values, legend];
  }
  return undefined;
}
