// The four output formats of OutbackCDX's CDX query.
import type { Capture } from '../../cdx/capture.js';
import type { IndexLine } from '../../cdx/line.js';
import { encodeUtf8, type ByteString } from '../../core/byte-string.js';
import { choose } from '../../core/errors.js';
import { escapeBlanks } from '../../url/percent.js';
import { bareDigest, DEFAULT_FIELDS, readerOf, STORED_NAMES, valueText } from './fields.js';
import { USUAL_LINE } from './usual-line.js';

/** An answer is `start`, the rows and `end`. */
export interface RowLayout {
  readonly type: string;
  readonly start: ByteString;
  readonly row: (line: IndexLine) => ByteString;
  readonly end: ByteString;
}

/** Makes a layout for the fields that were asked for, or for the default ones. */
type LayoutMaker = (fields: readonly string[] | undefined) => RowLayout;

const SHOWN_BY_DEFAULT = new Set(DEFAULT_FIELDS.map((name) => STORED_NAMES.get(name) ?? name));

function textRow(fields: readonly string[]): RowLayout['row'] {
  const readers = fields.map(readerOf);
  return ({ capture }) => {
    const cells = readers.map((read) => escapeBlanks(valueText(read(capture)) || '-'));
    return encodeUtf8(`${cells.join(' ')}\n`);
  };
}

const anyDefaultRow = textRow(DEFAULT_FIELDS);

function defaultRow(line: IndexLine): ByteString {
  const match = USUAL_LINE.exec(line.text);
  if (!match) return anyDefaultRow(line);
  const digest = bareDigest(match[6]) || '-';
  return `${line.position} ${match[3]} ${match[4]} ${match[5]} ${digest} - - ${match[7]} ${match[8]} ${match[9]}\n`;
}

/** A timestamp is a number in JSON. Its digits are copied, since 17 of them would not fit a double. */
const jsonOf = (name: string, value: unknown): string =>
  name === 'timestamp' ? String(value).replace(/^0+(?=\d)/, '') : JSON.stringify(value);

/** Lists those of the fields that a capture has. */
function presentFields(fields: readonly string[]): (capture: Capture) => (readonly [string, unknown])[] {
  const readers = fields.map(readerOf);
  return (capture) =>
    fields
      .map((name, i) => [name, readers[i](capture)] as const)
      .filter(([, value]) => value !== null && value !== '-');
}

const text: LayoutMaker = (fields) => ({
  type: 'text/plain; charset=utf-8',
  start: '',
  row: fields ? textRow(fields) : defaultRow,
  end: '',
});

const json: LayoutMaker = (fields = DEFAULT_FIELDS) => {
  const readers = fields.map(readerOf);
  return {
    type: 'application/json',
    start: encodeUtf8(`[${JSON.stringify(fields)}`),
    row: ({ capture }) => encodeUtf8(`,[${fields.map((name, i) => jsonOf(name, readers[i](capture))).join(',')}]`),
    end: ']',
  };
};

const jsondict: LayoutMaker = (fields = DEFAULT_FIELDS) => {
  const fieldsOf = presentFields(fields);
  let count = 0;
  function row({ capture }: IndexLine): ByteString {
    const members = fieldsOf(capture).map(([name, value]) => `${JSON.stringify(name)}:${jsonOf(name, value)}`);
    count++;
    return encodeUtf8(`${count > 1 ? ',' : ''}{${members.join(',')}}`);
  }
  return { type: 'application/json', start: '[', row, end: ']' };
};

const cdxj: LayoutMaker = (fields) => {
  const fieldsOf = presentFields(
    (fields ?? DEFAULT_FIELDS).filter((name) => name !== 'urlkey' && name !== 'timestamp'),
  );
  function row({ capture, position }: IndexLine): ByteString {
    const asked = fieldsOf(capture).map(([name, value]) => [name, typeof value === 'number' ? String(value) : value]);
    const others = Object.entries(fields ? {} : (capture.extra ?? {})).filter(([name]) => !SHOWN_BY_DEFAULT.has(name));
    return `${position} ${encodeUtf8(JSON.stringify(Object.fromEntries([...asked, ...others])))}\n`;
  }
  return { type: 'text/x-cdxj', start: '', row, end: '' };
};

const LAYOUTS = { cdx: text, text, json, jsondict, cdxj };

export const layoutOf = (output: string, fields: readonly string[] | undefined): RowLayout =>
  choose('output', LAYOUTS, output)(fields);
