import { withoutAlgorithm } from '../core/digest.js';
import { escapeBlanks } from '../url/percent.js';
import { blankCapture, fieldText, setField, type Capture } from './capture.js';
import { columnsOf } from './columns.js';
import type { Legend } from './legend.js';

export function tryParseClassic(line: string, declared: Legend | undefined): Capture | undefined {
  const columns = columnsOf(line, declared);
  if (!columns) return undefined;
  const [values, legend] = columns;
  const capture = blankCapture(
    values[Math.max(0, legend.indexOf('urlkey'))],
    values[legend.indexOf('timestamp')] ?? '',
  );
  for (let column = 0; column < legend.length; column++) {
    const name = legend[column];
    if (name !== 'urlkey' && name !== 'timestamp' && values[column] !== '-') setField(capture, name, values[column]);
  }
  return capture;
}

export function formatClassic(capture: Capture, legend: Legend): string {
  return legend
    .map((name, column) => {
      const text = fieldText(capture, name) ?? '';
      const value = escapeBlanks(name === 'digest' ? withoutAlgorithm(text) : text) || '-';
      // A `{` right after the timestamp would make readers take the line for CDXJ.
      return column === 2 && value.startsWith('{') ? `%7B${value.slice(1)}` : value;
    })
    .join(' ');
}
