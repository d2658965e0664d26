// Counts the pages that hold a text, and beside them all the pages that were searched.
import type { IndexLine } from '../../cdx/line.js';
import { requireInteger, SurtkitError } from '../../core/errors.js';
import type { Index } from '../../lookup/index.js';
import type { QueryStage } from '../../lookup/query.js';
import { linesByKey } from '../selection.js';
import { TextSearch, withSnippet, type PageRule } from '../text/text-search.js';
import { Counter, PART_LENGTH, partOf, type Dimension } from './counter.js';
import type { StatsOptions } from './stats.js';
import { MAX_GROUPS_IN_MEMORY, takeGroups, type NamedPart } from './tallies.js';

/** The verdict is written into the line, since lines may be sorted as text before they are counted. */
const MATCH = 'match';
const markPages: PageRule = (line, snippet) => withSnippet(line, snippet ? MATCH : '');
const isMatch = (line: IndexLine): boolean => line.field('snippet') === MATCH;

/** Ends a stage with its `limit`th match. The query's own limit would count the other pages too. */
function upToMatch(stage: QueryStage, limit: number): QueryStage {
  let wanted = limit;
  function isWanted(line: IndexLine): boolean {
    if (wanted === 0) return false;
    if (isMatch(line)) wanted--;
    return true;
  }
  return {
    ...stage,
    apply(scan) {
      const pages = stage.apply(scan);
      return async () => (wanted === 0 ? undefined : (await pages())?.filter(isWanted));
    },
  };
}

/** Makes the count of a group's pages a part of its own, which adds nothing else. */
const asPages = ({ name, part: [captures] }: NamedPart): NamedPart => ({
  name,
  part: [...new Array<number>(PART_LENGTH).fill(0), captures],
});
const asMatches = ({ name, part }: NamedPart): NamedPart => ({ name, part: [...part, 0] });

async function* countPages(batches: AsyncIterable<IndexLine[]>, by: Dimension[]): AsyncGenerator<NamedPart[]> {
  const pages = await Counter.by(by);
  const matches = await Counter.by(by);
  const takeBoth = (): NamedPart[] => [...takeGroups(pages).map(asPages), ...takeGroups(matches).map(asMatches)];
  for await (const lines of batches) {
    for (const line of lines) {
      if (pages.groups.size > MAX_GROUPS_IN_MEMORY && pages.startsUrl(line)) yield takeBoth();
      pages.add(line);
      if (isMatch(line)) matches.add(line);
    }
  }
  yield [asPages({ name: '', part: partOf(pages.total) }), asMatches({ name: '', part: partOf(matches.total) })];
  yield takeBoth();
}

/** Each part has one more number than usual: that of the pages that were searched. */
export async function* countContaining(
  index: Index,
  text: string,
  by: Dimension[],
  options: StatsOptions,
): AsyncGenerator<NamedPart[]> {
  const { limit, collapse, closest } = options;
  requireInteger('limit', limit, 0);
  if (limit !== undefined && (collapse ?? closest) !== undefined) {
    const reason = 'a count of the pages with a text takes a limit only without collapse and closest';
    throw new SurtkitError('bad-option', reason, { option: 'limit' });
  }
  const search = new TextSearch(index, text, options);
  try {
    const stage = upToMatch(search.stage(markPages), limit ?? Infinity);
    yield* countPages(linesByKey(index, { ...options, limit: undefined, stage }), by);
  } finally {
    await search.close();
  }
  search.throwUnreported();
}
