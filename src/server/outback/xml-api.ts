// The XML ("OpenSearch") query of OpenWayback and of pywb's `xmlquery+`, as OutbackCDX answers it.
import type { Capture } from '../../cdx/capture.js';
import { encodeUtf8 } from '../../core/byte-string.js';
import { choose } from '../../core/errors.js';
import { toTimestamp } from '../../core/timestamp.js';
import type { Query } from '../../lookup/query.js';
import { completeUrl } from '../../lookup/ranges.js';
import { surt } from '../../url/keys.js';
import { badRequest, integerParameter, respond, type Answer, type RequestContext } from '../request-context.js';
import { readerOf, valueText } from './fields.js';
import { refuseOthers } from './parameters.js';

const DEFAULT_COUNT = 10_000;
/** Results after the page are counted up to this total. */
const MAX_COUNTED = 10_000;
/** OpenWayback recognizes an empty answer by this title. */
const NOT_FOUND = { title: 'Resource Not In Archive', message: 'No capture matches the query.' };

/** The children of an element, by name. One that is `null` is left out. */
type XmlFields = Record<string, unknown>;

const CAPTURE_ELEMENTS = Object.entries({
  compressedoffset: 'offset',
  compressedendoffset: 'length',
  mimetype: 'mime',
  file: 'filename',
  redirecturl: 'redirecturl',
  urlkey: 'urlkey',
  digest: 'digest',
  httpresponsecode: 'status',
  robotflags: 'robotflags',
  url: 'url',
  capturedate: 'timestamp',
}).map(([element, field]) => ({ element, read: readerOf(field) }));

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

/** XML has no way to write most control characters, so they are escaped as in a URL. */
const escapeXml = (text: string): string =>
  text.replace(/[&<>\0-\x1f\ufffe\uffff]/g, (character) => ENTITIES[character] ?? encodeURIComponent(character));

function element(name: string, fields: XmlFields): string {
  const present = Object.entries(fields).filter(([, value]) => value !== null);
  const children = present.map(([child, value]) => `<${child}>${escapeXml(valueText(value))}</${child}>`);
  return encodeUtf8(`<${name}>${children.join('')}</${name}>`);
}

/** Reads `name:value` terms, each of which is encoded as in a form. */
function termsOf(text: string): URLSearchParams {
  const terms = text.split(' ').filter(Boolean);
  const bad = terms.find((term) => !term.includes(':'));
  if (bad !== undefined) throw badRequest(`q holds terms such as type:urlquery, not "${bad}"`);
  return new URLSearchParams(terms.map((term) => term.replaceAll('&', '%26').replace(':', '=')).join('&'));
}

/** What the terms ask for. */
interface XmlQuery {
  readonly url: string;
  readonly query: Query;
  readonly date: string | undefined;
}

async function* captureResults({ lease }: RequestContext, { url, query, date }: XmlQuery): AsyncGenerator<XmlFields> {
  const exact: Query = { ...query, match: 'exact' };
  let closest = date && (await lease.index.lookup(url, { ...exact, closest: date }).first())?.timestamp;
  for await (const capture of lease.index.lookup(url, exact)) {
    const fields = Object.fromEntries(CAPTURE_ELEMENTS.map(({ element, read }) => [element, read(capture)]));
    if (capture.timestamp === closest) {
      fields.closest = true;
      closest = undefined;
    }
    yield fields;
  }
}

/** The captures of one key. */
interface KeyHistory {
  readonly first: Capture;
  last: Capture;
  versions: number;
  captures: number;
}

const describeKey = ({ first, last, versions, captures }: KeyHistory): XmlFields => ({
  urlkey: last.urlkey,
  originalurl: last.url,
  numversions: versions,
  numcaptures: captures,
  firstcapturets: first.timestamp,
  lastcapturets: last.timestamp,
});

async function* keyResults({ lease }: RequestContext, { url, query }: XmlQuery): AsyncGenerator<XmlFields> {
  const digestOf = readerOf('digest');
  let history: KeyHistory | undefined;
  for await (const capture of lease.index.lookup(url, { ...query, match: 'prefix' })) {
    if (history?.last.urlkey !== capture.urlkey) {
      if (history) yield describeKey(history);
      history = { first: capture, last: capture, versions: 1, captures: 0 };
    }
    if (digestOf(capture) !== digestOf(history.last)) history.versions++;
    history.captures++;
    history.last = capture;
  }
  if (history) yield describeKey(history);
}

const QUERY_TYPES = {
  urlquery: { resultsOf: captureResults, resultstype: 'resultstypecapture' },
  prefixquery: { resultsOf: keyResults, resultstype: 'resultstypeurl' },
};

/** The results to skip, and the most to give. */
interface XmlPage {
  readonly offset: number;
  readonly count: number;
}

function pageOf(context: RequestContext, terms: URLSearchParams): XmlPage {
  const termContext = { ...context, parameters: terms };
  const asked = integerParameter(context, 'count', 1) ?? integerParameter(termContext, 'limit', 1);
  const count = asked ?? DEFAULT_COUNT;
  const page = integerParameter(context, 'start_page');
  const offset = page === undefined ? (integerParameter(termContext, 'offset') ?? 0) : count * Math.max(0, page - 1);
  return { offset, count };
}

async function* documentOf(
  results: AsyncIterable<XmlFields>,
  { offset, count }: XmlPage,
  request: XmlFields,
): AsyncGenerator<string, undefined> {
  yield '<?xml version="1.0" encoding="UTF-8"?><wayback>';
  let numresults = 0;
  let numreturned = 0;
  for await (const result of results) {
    if (numreturned === count && numresults >= MAX_COUNTED) break;
    numresults++;
    if (numresults <= offset || numreturned === count) continue;
    yield `${numreturned === 0 ? '<results>' : ''}${element('result', result)}`;
    numreturned++;
  }
  if (numreturned === 0) yield element('error', NOT_FOUND);
  else yield `</results>${element('request', { ...request, numreturned, numresults })}`;
  yield '</wayback>';
}

/** Refuses a page of more results than the cap, before any of it is sent. */
async function refuseLongPage(results: AsyncIterator<XmlFields>, { offset }: XmlPage, cap: number): Promise<void> {
  for (let seen = 0; seen <= offset + cap; seen++) {
    if ((await results.next()).done) return;
  }
  throw badRequest(`the answer has more than ${cap} results; give a lower count, or narrow the query`);
}

/** Answers an XML query. Unknown terms in `q` are ignored, since OpenWayback forwards all of its own request. */
export async function xmlApi(context: RequestContext, cap: number | undefined): Promise<Answer> {
  const { parameters, signal } = context;
  refuseOthers(parameters, ['q', 'count', 'start_page']);
  const terms = termsOf(parameters.get('q')!);
  const term = (name: string): string | undefined => terms.get(name) || undefined;
  const type = term('type')?.toLowerCase() ?? 'urlquery';
  const { resultsOf, resultstype } = choose('type', QUERY_TYPES, type);
  const url = term('url');
  if (url === undefined) throw badRequest('q needs a url: term');
  const query = { from: term('startdate'), to: term('enddate'), signal };
  const page = pageOf(context, terms);
  const asked = { url, query, date: term('date') };
  if (cap !== undefined && page.count > cap) await refuseLongPage(resultsOf(context, asked), page, cap);
  const pieces = documentOf(resultsOf(context, asked), page, {
    startdate: query.from ?? '19960101000000',
    enddate: query.to ?? toTimestamp(new Date()),
    type,
    firstreturned: page.offset,
    url: surt(completeUrl(url)),
    resultsrequested: page.count,
    resultstype,
  });
  return respond(context, 'application/xml;charset=UTF-8', async () => (await pieces.next()).value);
}
