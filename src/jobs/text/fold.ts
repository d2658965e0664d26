// The form in which texts are compared: in capitals, composed (NFC), and without what a reader cannot tell apart.

/** Soft hyphens, joiners, marks of direction and variation selectors. */
const INVISIBLE = '\\ufe00-\\ufe0f\\u00ad\\u200b-\\u200f\\u202a-\\u202e\\u2060-\\u2069\\ufeff';
/** Ligatures, presentation forms, and wide and narrow forms. Full NFKC would also join a ™ or a ² to its word. */
const VARIANT_FORMS = '\\u0132\\u0133\\ufb00-\\ufdff\\ufe70-\\ufefc\\uff01-\\uffee';
const PLAIN_PUNCTUATION: Record<string, string> = { '‘': "'", '’': "'", ʼ: "'", '‐': '-', '‑': '-' };

const IS_INVISIBLE = new RegExp(`[${INVISIBLE}]`);
const REPLACED = new RegExp(`[${INVISIBLE}${VARIANT_FORMS}${Object.keys(PLAIN_PUNCTUATION).join('')}]`, 'g');
/** Turkish İ has become an I and a dot by the time this is applied. */
const DOTTED_I = /I\u0307+/g;
/** Matches a character whose length folding may change, with the marks or Hangul vowels that it may join. */
const CLUSTER = /[^\0-\x7f][\p{M}\u1160-\u11ff]*|[\0-\x7f]\p{M}+/gu;

function replacementOf(character: string): string {
  if (IS_INVISIBLE.test(character)) return '';
  return PLAIN_PUNCTUATION[character] ?? character.normalize('NFKC');
}

/** Changing case twice brings ß, ẞ and SS together, and both forms of sigma. */
export const fold = (text: string): string =>
  text.replace(REPLACED, replacementOf).toLowerCase().toUpperCase().replace(DOTTED_I, 'I').normalize();

/** The position in `text` that folding moves to `position`. */
export function unfoldedPosition(text: string, position: number): number {
  let growth = 0;
  for (const { 0: cluster, index } of text.matchAll(CLUSTER)) {
    if (index + growth >= position) break;
    growth += fold(cluster).length - cluster.length;
  }
  return position - growth;
}
