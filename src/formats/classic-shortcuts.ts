import { NUMBER_FIELDS, STANDARD_FIELDS } from '../cdx/capture.js';
import { PLAIN_TEXT, TIMESTAMP } from '../cdx/exactness.js';
import { CDX11, isKeyed, parseLegend, type Legend } from '../cdx/legend.js';
import type { ByteString } from '../core/byte-string.js';

/** Converts a line directly, without making a capture. Returns `undefined` for a line that needs the general path. */
export type LineShortcut = (text: ByteString) => ByteString | undefined;

/** Matches a value that is not all digits. Without a legend, such values are what identifies a line's columns. */
const WORD = `(?=\\d*[^\\d ])${PLAIN_TEXT}`;

function patternOf(name: string): string {
  if (name === 'urlkey') return `(?![!#@])${PLAIN_TEXT}`;
  if (name === 'timestamp') return TIMESTAMP;
  if (name === 'url') return `[a-z]${PLAIN_TEXT}`;
  if (name === 'status') return '-|[1-9]\\d\\d';
  if (name === 'digest') return '-|[\\w=]+';
  return NUMBER_FIELDS.has(name) ? '-|0|[1-9]\\d{0,14}' : `(?!\\{)${WORD}`;
}

/** Makes the shortcut from classic CDX to CDXJ, if the legend is a usual one. The default legend has 11 columns. */
export function classicToCdxj(legend: Legend = parseLegend(CDX11)): LineShortcut | undefined {
  const hasPlainNames = legend.every((name) => /^[a-z][\w.-]*$/i.test(name)) && new Set(legend).size === legend.length;
  if (!isKeyed(legend) || !legend.includes('url') || !hasPlainNames) return undefined;
  const pattern = new RegExp(`^${legend.map((name) => `(${patternOf(name)})`).join(' ')}$`);
  const names = new Set([...STANDARD_FIELDS.filter((name) => legend.includes(name)), ...legend.slice(2)]);
  const [url, ...others] = Array.from(names, (name) => ({ label: `", "${name}": "`, group: legend.indexOf(name) + 1 }));
  return (text) => {
    const match = pattern.exec(text);
    if (!match) return undefined;
    let line = `${match[1]} ${match[2]} {"url": "${match[url.group]}`;
    for (const { label, group } of others) if (match[group] !== '-') line += label + match[group];
    return `${line}"}`;
  };
}

const optional = (name: string, value: string): string => `(?:, "${name}": "${value}")?`;
const NUMBER = '(0|[1-9]\\d{0,14})';

/** A line with no more than the standard fields. Its groups are key, timestamp and those fields. */
const STANDARD_LINE = new RegExp(
  [
    `^(${PLAIN_TEXT}) (${TIMESTAMP}) \\{"url": "([a-z]${PLAIN_TEXT})"`,
    optional('mime', `((?!\\{)${PLAIN_TEXT})`),
    optional('status', '([1-9]\\d\\d)'),
    optional('digest', '(?:sha1:)?([\\w=]+)'),
    optional('length', NUMBER),
    optional('offset', NUMBER),
    optional('filename', `((?!\\{)${PLAIN_TEXT})`),
    '\\}$',
  ].join(''),
);
const GROUP_NAMES = ['', 'urlkey', 'timestamp', ...STANDARD_FIELDS];

/** Makes the shortcut from CDXJ to classic CDX. Fields that the legend has no column for are added to `dropped`. */
export function cdxjToClassic(legend: Legend, dropped: Set<string>): LineShortcut {
  // A field that the pattern lacks gets a group number past the last, whose match is always `undefined`.
  const groupOf = (name: string): number =>
    GROUP_NAMES.includes(name, 1) ? GROUP_NAMES.indexOf(name) : GROUP_NAMES.length;
  const groups = legend.map(groupOf);
  const unplaced = STANDARD_FIELDS.filter((name) => !legend.includes(name)).map(groupOf);
  return (text) => {
    const match: (string | undefined)[] | null = STANDARD_LINE.exec(text);
    if (!match) return undefined;
    for (const group of unplaced) if (match[group] !== undefined) dropped.add(GROUP_NAMES[group]);
    return groups.map((group) => match[group] ?? '-').join(' ');
  };
}
