// OutbackCDX's filters and collapsing, as a stage of a query. They see each field as the answer shows it.
import type { IndexLine } from '../../cdx/line.js';
import { whenReady } from '../../core/byte-source.js';
import { allOf, compileMatcher, type LineTest } from '../../lookup/filters.js';
import type { Filter, QueryStage } from '../../lookup/query.js';
import { filterScan, type Scan } from '../../lookup/scan.js';
import { surt } from '../../url/keys.js';
import { badRequest, isSet, type RequestContext } from '../request-context.js';
import { readerOf, valueText } from './fields.js';

const MAX_FILTERS = 32;
export const COLLAPSE_PARAMETERS = ['collapse', 'collapseToFirst', 'collapseToLast'];

type LineValue = (line: IndexLine) => string;

/** Reads `field:regex`, which must match the whole value, and `~field:part`. A `!` before the field negates. */
async function compileFilter(text: string): Promise<LineTest> {
  const match = /^(~?)(!?)([\w.-]+):(.*)$/s.exec(text);
  if (!match)
    throw badRequest(`cannot read the filter "${text}"; write FIELD:REGEX or ~FIELD:PART, or !FIELD to negate`);
  const [, isPart, not, field, value] = match;
  const given: Filter = { field, value, operator: isPart ? 'contains' : 'equals' };
  // Crawlers send a plain word with each URL, and compiling it would cost more than the lookup.
  const isLiteral = isPart || /^[\w/:-]*$/.test(value);
  const matches = await compileMatcher(given, isLiteral ? given : { operator: 'regex', value: `^(?:${value})$` });
  const read = readerOf(field);
  const isNegated = not !== '';
  return ({ capture }) => matches(valueText(read(capture))) !== isNegated;
}

function isSelfRedirect({ capture: { status = 0, url, extra } }: IndexLine): boolean {
  const target = extra?.redirect;
  if (status < 300 || status > 399 || typeof target !== 'string') return false;
  return surt(URL.parse(target, url)?.href ?? target) === surt(url);
}

function collapsedValue(rule: string): LineValue {
  const [, field, length] = /^([\w.-]+)(?::([1-9]\d*))?$/.exec(rule) ?? [];
  if (field === undefined) throw badRequest(`collapse needs a field, such as digest or timestamp:8, not "${rule}"`);
  const read = readerOf(field);
  return ({ capture }) => valueText(read(capture)).slice(0, length ? Number(length) : undefined);
}

function firstOfRuns(scan: Scan<IndexLine>, valueOf: LineValue): Scan<IndexLine> {
  let previous: string | undefined;
  return filterScan(scan, (line) => {
    const before = previous;
    previous = valueOf(line);
    return previous !== before;
  });
}

function lastOfRuns(scan: Scan<IndexLine>, valueOf: LineValue): Scan<IndexLine> {
  let held: IndexLine | undefined;
  function endedRuns(batch: IndexLine[] | undefined): IndexLine[] | undefined {
    if (!batch) {
      const last = held && [held];
      held = undefined;
      return last;
    }
    const ended: IndexLine[] = [];
    for (const line of batch) {
      if (held && valueOf(held) !== valueOf(line)) ended.push(held);
      held = line;
    }
    return ended;
  }
  return () => whenReady(scan(), endedRuns);
}

async function compileStage(filters: string[], omitsSelfRedirects: boolean, collapse?: string[]): Promise<QueryStage> {
  const tests = await Promise.all(filters.map(compileFilter));
  if (omitsSelfRedirects) tests.push((line) => !isSelfRedirect(line));
  const valueOf = collapse && collapsedValue(collapse[1]);
  const collapseRuns = collapse?.[0] === 'collapseToLast' ? lastOfRuns : firstOfRuns;
  function apply(scan: Scan<IndexLine>): Scan<IndexLine> {
    const filtered = filterScan(scan, allOf(tests));
    return valueOf ? collapseRuns(filtered, valueOf) : filtered;
  }
  // The stage keeps state, but need not say so: this API has no cursors, so the stage always sees the rows from their
  // start, in the order that was asked for.
  return { hasMemory: false, apply };
}

/** The stage that a request asks for, if it asks for any. */
export function selectionOf(context: RequestContext): Promise<QueryStage> | undefined {
  const { parameters } = context;
  const filters = parameters.getAll('filter').filter(Boolean);
  const collapses = COLLAPSE_PARAMETERS.filter((name) => parameters.get(name));
  const omitsSelfRedirects = isSet(context, 'omitSelfRedirects');
  if (filters.length + collapses.length === 0 && !omitsSelfRedirects) return undefined;
  if (filters.length > MAX_FILTERS) throw badRequest(`at most ${MAX_FILTERS} filters are taken`);
  if (collapses.length > 1) throw badRequest(`only one of ${COLLAPSE_PARAMETERS.join(', ')} is taken`);
  const [name] = collapses;
  return compileStage(filters, omitsSelfRedirects, name ? [name, parameters.get(name)!] : undefined);
}
