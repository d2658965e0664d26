import { encodeUtf8 } from '../../core/byte-string.js';
import { cut } from '../../url/parts.js';
import { fullyDecode } from '../../url/percent.js';
import { mayHoldSessionId } from '../../url/session-ids.js';
import { unsurt } from '../../url/spellings.js';

const onQuery = (key: string, change: (args: string[]) => string[]): string => {
  const [resource, query] = cut(key, '?');
  return query === undefined ? key : `${resource}?${change(query.split('&')).join('&')}`.replace(/\?$/, '');
};

/**
 * Each function removes one kind of difference. They apply cumulatively, and the one that makes the keys equal is the
 * cause.
 */
const CAUSES: [string, (key: string) => string][] = [
  ['trailing slash', (key) => key.replace(/^([^?#]*[^/)?#])\/(?=[?#]|$)/, '$1')],
  ['fragment', (key) => cut(key, '#')[0]],
  ['letter case', (key) => key.toLowerCase()],
  ['order of arguments', (key) => onQuery(key, (args) => args.sort())],
  [
    'percent escapes',
    (key) => onQuery(fullyDecode(encodeUtf8(key)).toLowerCase().replaceAll('+', ' '), (args) => args.sort()),
  ],
  [
    'session id or empty argument',
    (key) =>
      onQuery(key, (args) =>
        args.filter((argument) => argument !== '' && !mayHoldSessionId(argument) && !argument.startsWith('cfid=')),
      ),
  ],
  [
    'equals sign after an argument without a value',
    (key) => onQuery(key, (args) => args.map((text) => text.replace(/=$/, '')).sort()),
  ],
  ['repeated slashes or dot segments', (key) => key.replace(/\/(?:\.{0,2}\/)+/g, '/').replace(/(?<!\))\/(?=\?|$)/, '')],
  ['place of the port', (key) => key.replace(/\)(:\d+)/, '$1)')],
  ['host not in SURT order', unsurt],
  ['www label', (key) => key.replace(/^(?:www\d*\.)+/, '')],
];

/** Why two keys of one URL differ, in a few words. */
export function causeOfDifference(key: string, expected: string): string {
  for (const [cause, undo] of CAUSES) {
    key = undo(key);
    expected = undo(expected);
    if (key === expected) return cause;
  }
  return cut(key, '/')[1] === cut(expected, '/')[1] ? 'spelling of the host' : 'other';
}
