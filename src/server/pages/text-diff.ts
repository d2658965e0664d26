// The differences between two texts, by paragraph and within those by word.
import { diffArrays, diffWordsWithSpace } from 'diff';
import { html } from 'hono/html';
import { plural } from '../../core/units.js';
import type { Markup } from '../../html/page-style.js';

/** Comparing holds other requests up, and takes time by the square of the differences. So both have a limit. */
const MAX_CHANGED_LINES = 2000;
const MAX_CHANGED_WORDS = 400;
const TIME_LIMIT = 1000;
/** This many unchanged paragraphs stay in view on each side of a change. */
const CONTEXT = 2;

/** Paragraphs that both texts have, or else those that were removed and those that took their place. */
interface Hunk {
  readonly same: string[];
  readonly removed: string[];
  readonly added: string[];
}

function hunksOf(older: string[], newer: string[]): Hunk[] | undefined {
  const changes = diffArrays(older, newer, { maxEditLength: MAX_CHANGED_LINES, timeout: TIME_LIMIT });
  if (!changes) return undefined;
  const hunks: Hunk[] = [];
  for (const { added, removed, value } of changes) {
    const last = hunks.at(-1);
    if (added && last?.removed.length) hunks[hunks.length - 1] = { ...last, added: value };
    else hunks.push({ same: added || removed ? [] : value, removed: removed ? value : [], added: added ? value : [] });
  }
  return hunks;
}

const paragraphs = (lines: readonly string[]): Markup[] => lines.map((line) => html`<p dir="auto">${line}</p>`);

function unchanged(lines: readonly string[]): Markup {
  if (lines.length <= 2 * CONTEXT + 1) return html`${paragraphs(lines)}`;
  const folded = lines.slice(CONTEXT, -CONTEXT);
  return html`${paragraphs(lines.slice(0, CONTEXT))}
    <details>
      <summary>${plural(folded.length, 'unchanged paragraph')}</summary>
      ${paragraphs(folded)}
    </details>
    ${paragraphs(lines.slice(-CONTEXT))}`;
}

const removal = (content: unknown): Markup => html`<del dir="auto">${content}</del>`;
const addition = (content: unknown): Markup => html`<ins dir="auto">${content}</ins>`;

/** Marks the words that differ, if that can be worked out by the deadline and the two sides have much in common. */
function changed({ removed, added }: Hunk, deadline: number): Markup {
  const before = removed.join('\n');
  const after = added.join('\n');
  const timeout = deadline - Date.now();
  const isComparable = before !== '' && after !== '' && timeout > 0;
  const words = isComparable ? diffWordsWithSpace(before, after, { maxEditLength: MAX_CHANGED_WORDS, timeout }) : [];
  const common = words?.filter((part) => !part.added && !part.removed) ?? [];
  const commonLength = common.reduce((length, { value }) => length + value.trim().length, 0);
  if (!words || 3 * commonLength <= Math.min(before.length, after.length))
    return html`${before && removal(before)}${after && addition(after)}`;
  const side = (other: 'added' | 'removed'): (Markup | string)[] =>
    words
      .filter((part) => !part[other])
      .map((part) => (part.added || part.removed ? html`<mark>${part.value}</mark>` : part.value));
  return html`${removal(side('added'))}${addition(side('removed'))}`;
}

export function textDiff(older: string[], newer: string[]): Markup {
  const deadline = Date.now() + TIME_LIMIT;
  const hunks = hunksOf(older, newer);
  if (!hunks) {
    return html`<p class="notice" role="status">The texts differ too much to be matched up, so each is shown whole.</p>
      <div class="diff">${removal(older.join('\n'))}${addition(newer.join('\n'))}</div>`;
  }
  const removed = hunks.reduce((count, hunk) => count + hunk.removed.length, 0);
  const added = hunks.reduce((count, hunk) => count + hunk.added.length, 0);
  const summary =
    removed + added === 0
      ? 'The text is the same. Only markup, scripts or styles can differ.'
      : `${plural(removed, 'paragraph')} removed (−), and ${plural(added, 'paragraph')} added (+).`;
  const parts = hunks.map((hunk) => (hunk.same.length > 0 ? unchanged(hunk.same) : changed(hunk, deadline)));
  return html`<p class="notice" role="status">${summary}</p>
    <div class="diff">${parts}</div>`;
}
