// Two versions of a page, compared as text.
import { html } from 'hono/html';
import type { Capture } from '../../cdx/capture.js';
import { asPieces, collectBytes, slicePieces } from '../../core/bytes.js';
import { SurtkitError } from '../../core/errors.js';
import type { Markup } from '../../html/page-style.js';
import { pageTextOf } from '../../html/page-text.js';
import { decodeBody } from '../../http/codings.js';
import { readBodyText } from '../../http/text.js';
import { captureOf } from '../../lookup/results.js';
import { contentTypeOf, mediaTypeOfMemento } from '../../retrieve/content.js';
import { taggedUrl } from '../replay/addresses.js';
import { formatTime } from '../replay/own-page.js';
import { badRequest, viewUrl, type RequestContext } from '../request-context.js';
import { versionIdOf } from './comparison-address.js';
import type { PageContent } from './layout.js';
import { isPage, matchingLines } from './matches.js';
import { linkTo, NO_SEARCH } from './search.js';
import { textDiff } from './text-diff.js';

const MAX_PAGE_BYTES = 5 << 20;
/** The lists offer this many versions on each side of the newer one. */
const NEARBY_VERSIONS = 100;
const VERSION_ID = /^(\d{4,17})(~[\da-f]{8})?$/;
const HTML_TYPES = ['text/html', 'application/xhtml+xml'];

/** Without a tag, it is the first page of a second or a longer period, or else the first capture. */
async function versionAt(context: RequestContext, url: string, parameter: string): Promise<Capture> {
  const id = context.parameters.get(parameter) ?? '';
  const [, timestamp, tag] = VERSION_ID.exec(id) ?? [];
  if (!timestamp) throw badRequest(`${parameter} must be the timestamp of a capture, such as 20140126200624`);
  const query = { match: 'exact', from: timestamp, to: timestamp, signal: context.signal } as const;
  let first: Capture | undefined;
  for await (const capture of context.lease.index.lookup(url, query)) {
    if (tag ? versionIdOf(capture) === id : isPage(capture)) return capture;
    first ??= capture;
  }
  if (first && !tag) return first;
  throw new SurtkitError('not-found', `this archive has no capture of ${url} at ${timestamp}`);
}

/** The title and then each paragraph. */
async function paragraphsOf({ lease: { retriever } }: RequestContext, capture: Capture): Promise<string[]> {
  const name = `the capture of ${formatTime(capture.timestamp)}`;
  const memento = await retriever.follow(capture);
  try {
    const type = mediaTypeOfMemento(memento);
    const isHtml = HTML_TYPES.includes(type);
    if (!isHtml && !type.startsWith('text/')) throw badRequest(`${name} is neither a page nor text`);
    const start = slicePieces(decodeBody(memento.body, retriever.runtime), 0, MAX_PAGE_BYTES + 1);
    const bytes = await collectBytes(start, Infinity, capture.url);
    if (bytes.length > MAX_PAGE_BYTES)
      throw badRequest(`${name} is larger than ${MAX_PAGE_BYTES >> 20} MiB, which is the limit for comparing`);
    const content = await readBodyText(asPieces(bytes), contentTypeOf(memento), capture.url);
    const { title, text } = isHtml ? pageTextOf(content) : { title: '', text: content };
    return [title && `Title: ${title}`, ...text.split(/\r\n?|\n/)].filter((line) => line.trim() !== '');
  } finally {
    await memento.close();
  }
}

/** The changed versions of a page around one of them, in order of time. */
async function versionsNear({ lease, signal }: RequestContext, { url, timestamp }: Capture): Promise<Capture[]> {
  const source = { index: lease.index, retriever: lease.retriever, signal };
  const narrowing = { ...NO_SEARCH.narrowing, pages: true, changed: true };
  const earlier: Capture[] = [];
  const later: Capture[] = [];
  for await (const lines of matchingLines(source, { url, match: 'exact' }, narrowing)) {
    for (const line of lines) (line.timestamp <= timestamp ? earlier : later).push(captureOf(line));
    earlier.splice(0, earlier.length - NEARBY_VERSIONS);
    if (later.length >= NEARBY_VERSIONS) break;
  }
  return [...earlier, ...later.slice(0, NEARBY_VERSIONS)];
}

function versionChooser(older: Capture, newer: Capture, nearby: readonly Capture[]): Markup {
  const byId = new Map([...nearby, older, newer].map((capture) => [versionIdOf(capture), capture]));
  const versions = [...byId].sort(([, a], [, b]) => a.timestamp.localeCompare(b.timestamp));
  function list(label: string, name: string, chosen: Capture): Markup {
    const options = versions.map(
      ([id, { timestamp }]) =>
        html`<option value="${id}" ${id === versionIdOf(chosen) && 'selected'}>${formatTime(timestamp)}</option>`,
    );
    return html`<label
      >${label}<select name="${name}">
        ${options}
      </select></label
    >`;
  }
  return html`<form aria-label="Versions to compare">
    <input type="hidden" name="url" value="${newer.url}" />
    ${list('From (UTC)', 'old', older)}${list('To (UTC)', 'new', newer)}
    <button>Compare</button>
  </form>`;
}

export async function comparisonPage(context: RequestContext, url: string): Promise<PageContent> {
  const older = await versionAt(context, url, 'old');
  const newer = await versionAt(context, url, 'new');
  const differences = textDiff(await paragraphsOf(context, older), await paragraphsOf(context, newer));
  const open = (capture: Capture): Markup => {
    const address = context.replayUrl ? viewUrl(context, capture) : taggedUrl(context, capture);
    return html`<a href="${address}">Open ${formatTime(capture.timestamp)}</a>`;
  };
  const body = html`<h2 class="subject">Changes in ${newer.url}</h2>
    ${versionChooser(older, newer, await versionsNear(context, newer))}
    <nav aria-label="Versions" class="pills">
      ${open(older)}${open(newer)}<a href="${linkTo(NO_SEARCH, { url: newer.url, match: 'exact' })}">All captures</a>
    </nav>
    ${differences}`;
  return { title: `Changes in ${newer.url}`, body };
}
