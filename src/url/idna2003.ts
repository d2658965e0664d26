import punycode from 'punycode/punycode.js';
import { isAscii } from '../core/byte-string.js';
import { LEFT_TO_RIGHT, MAPPED_TO_NOTHING, PROHIBITED, RIGHT_TO_LEFT, UNASSIGNED_IN_3_2 } from './unicode-tables.js';
import { characterClass, lazyPattern, lowercaseText } from './unicode.js';

/** Whose IDNA to imitate. Java follows RFC 3490 strictly; Python also lowercases and allows post-Unicode 3.2 text. */
export type IdnaFlavour = 'python' | 'java';

const MAX_LABEL = 63;
/** Normalization joins at most four characters into one, so nothing longer can fit a label. */
const MAX_UNPREPARED_LABEL = 8 * MAX_LABEL;

const foldable = lazyPattern(() => String.raw`[\p{Changes_When_NFKC_Casefolded}\p{Lu}]`, 'gu');

/** Matches the commonest labels that need no Nameprep: lower-case Latin and Cyrillic letters, kana, Han and Hangul. */
export const PREPARED =
  /^[-\d_a-z\xe0-\xf6\xf8-\xff\u0430-\u045f\u3041-\u3096\u30a1-\u30fc\u4e00-\u9fa5\uac00-\ud7a3]{1,63}$/;

const oneOf = (table: string, flags = 'u'): (() => RegExp) => lazyPattern(() => `[${characterClass(table)}]`, flags);
const unassigned = oneOf(UNASSIGNED_IN_3_2);
const ignorable = oneOf(MAPPED_TO_NOTHING, 'gu');
const prohibited = oneOf(PROHIBITED);
const rightToLeft = oneOf(RIGHT_TO_LEFT);
const leftToRight = oneOf(LEFT_TO_RIGHT);
const assignedRun = lazyPattern(() => `[^${characterClass(UNASSIGNED_IN_3_2)}]+`, 'gu');

function normalize(text: string): string {
  return text.normalize('NFKC') === text ? text : text.replace(assignedRun(), (run) => run.normalize('NFKC'));
}

function foldCase(character: string, flavour: IdnaFlavour): string {
  if (unassigned().test(character)) return lowercaseText(character);
  const folded = character.toUpperCase().toLowerCase();
  return flavour === 'java' && unassigned().test(folded) ? character : folded;
}

/** Applies Nameprep (RFC 3491). Folding case, normalizing and folding again reproduces table B.2 of RFC 3454. */
export function nameprep(label: string, flavour: IdnaFlavour): string | undefined {
  const visible = label.replace(ignorable(), '');
  if (visible.length > MAX_UNPREPARED_LABEL || (flavour === 'java' && unassigned().test(visible))) return undefined;
  const fold = (text: string): string => text.replace(foldable(), (character) => foldCase(character, flavour));
  const prepared = normalize(visible.replace(foldable(), (character) => fold(normalize(fold(character)))));
  if (prohibited().test(prepared)) return undefined;
  if (!rightToLeft().test(prepared)) return prepared;
  const ends = [prepared[0], prepared[prepared.length - 1]];
  return ends.every((end) => rightToLeft().test(end)) && !leftToRight().test(prepared) ? prepared : undefined;
}

function labelToAscii(label: string, flavour: IdnaFlavour): string | undefined {
  let ascii = isAscii(label) || PREPARED.test(label) ? label : nameprep(label, flavour);
  if (ascii !== undefined && !isAscii(ascii)) {
    ascii = ascii.startsWith('xn--') ? undefined : `xn--${punycode.encode(ascii)}`;
  }
  return ascii && ascii.length <= MAX_LABEL ? ascii : undefined;
}

/** ToASCII of RFC 3490 on a whole host name, or `undefined` where it fails. */
export function hostToAscii(host: string, flavour: IdnaFlavour): string | undefined {
  const labels = host.split(/[.\u3002\uff0e\uff61]/);
  const converted = labels.map((label, i) =>
    label === '' && i === labels.length - 1 ? '' : labelToAscii(label, flavour),
  );
  return converted.includes(undefined) ? undefined : converted.join('.');
}
