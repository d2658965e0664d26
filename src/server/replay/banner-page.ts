// The banner is our own page, with the capture in a frame below it, so that no archived style can affect or cover it.
import { html, raw } from 'hono/html';
import { fieldText, type Capture } from '../../cdx/capture.js';
import { peekPieces, slicePieces } from '../../core/bytes.js';
import { toDate } from '../../core/timestamp.js';
import { plural } from '../../core/units.js';
import type { Markup } from '../../html/page-style.js';
import { HEAD_SIZE, syntaxOf } from '../../html/rewrite/document.js';
import { headOf, type PageHead } from '../../html/rewrite/head.js';
import { decodeBody } from '../../http/codings.js';
import { nodeRuntime } from '../../node/runtime.js';
import type { Memento } from '../../retrieve/retriever.js';
import { surt } from '../../url/surt.js';
import type { RequestContext } from '../request-context.js';
import { addresserOf, ownUrl, RAW, taggedUrl, UNDER_BANNER } from './addresses.js';
import { mediaTypeOf, statusOf } from './archived-response.js';
import { neighbourOf } from './neighbours.js';
import { formatTime, FRAME_SCRIPT, ownPage, searchUrl, TIME_STYLE, timeOf } from './own-page.js';

const DAY = 86_400_000;
const FAR_DAYS = 30;
/** The media types that a browser shows in a sandboxed frame. PDF is not among them. */
const VIEWABLE = /^\s*(?:text\/(?!csv)|image\/|audio\/|video\/|application\/(?:[\w.-]+\+)?(?:xml|json|javascript)\b)/i;

const STYLE = `
:root { color-scheme: light dark; --ink: #1b2430; --faint: #55606e; --panel: #f2f5f8; --rule: #d5dbe3; --accent: #1a5fb4; --alert: #a51d2d }
@media (prefers-color-scheme: dark) { :root { --ink: #e6eaf0; --faint: #a3adba; --panel: #1f252e; --rule: #39424e; --accent: #7db3ff; --alert: #ff9b9b } }
body { display: flex; flex-direction: column; height: 100dvh; margin: 0; font: .875rem/1.5rem system-ui, sans-serif; color: var(--ink); background: var(--panel) }
header { display: flex; flex-wrap: wrap; gap: 0 1rem; padding: .25rem .75rem; border-bottom: 1px solid var(--rule) }
nav { display: flex; flex-wrap: wrap; gap: 0 .75rem } nav span { color: var(--faint) }
a { color: var(--accent) } :focus-visible { outline: 2px solid var(--accent) }
.url { flex: 1 1 10rem; min-width: 0; overflow: hidden; white-space: nowrap; text-overflow: ellipsis }
time, b { font-weight: 600 } b { margin-right: .25rem } header p { flex: 1 0 100%; margin: 0; color: var(--alert) } body > p { padding: 1rem; font-size: 1rem; overflow-wrap: anywhere }
iframe { flex: 1; width: 100%; min-height: 0; border: 0; background: #fff; color-scheme: light }
@media (max-width: 36rem) { header p { line-height: 1.25rem } }
`;

/** A note on how far a capture is from the date asked for, if it is far. A partial timestamp covers a whole period. */
export function distanceNote({ timestamp }: Capture, asked: string): string | undefined {
  const days = Math.round((toDate(timestamp).getTime() - toDate(asked).getTime()) / DAY);
  if (timestamp.startsWith(asked) || Math.abs(days) <= FAR_DAYS) return undefined;
  const span =
    Math.abs(days) < 730 ? plural(Math.abs(days), 'day') : plural(Math.round(Math.abs(days) / 365.25), 'year');
  return `This is the nearest capture, ${span} ${days < 0 ? 'before' : 'after'} the date asked for (${formatTime(asked).slice(0, 10)}).`;
}

async function readHead(memento: Memento, url: string): Promise<PageHead> {
  const type = mediaTypeOf(memento);
  if (syntaxOf(type) === undefined || syntaxOf(type) === 'css') return { title: '' };
  const { start } = await peekPieces(slicePieces(decodeBody(memento.body, nodeRuntime), 0, HEAD_SIZE), Infinity);
  return headOf(start, url, type, memento.http?.headers.get('refresh'));
}

/** Repeats the page's refresh, which its sandbox ignores. A refresh to the same key is dropped, since it would loop. */
function refreshTag(context: RequestContext, capture: Capture, { refresh }: PageHead): Markup | undefined {
  const target = URL.parse(refresh?.url ?? '');
  if (!target?.protocol.startsWith('http') || surt(target.href) === surt(capture.url)) return undefined;
  const address = addresserOf(context, capture, { modifier: '', contentType: 'text/html' })(target.href, 'navigation');
  return html`<meta http-equiv="refresh" content="${refresh!.seconds}; url=${address}" />`;
}

async function banner(
  context: RequestContext,
  capture: Capture,
  title: string,
  notes: readonly string[],
): Promise<Markup> {
  const [previous, next] = await Promise.all([true, false].map((reverse) => neighbourOf(context, capture, reverse)));
  const step = (other: Capture | undefined, rel: string, label: string): Markup =>
    other
      ? html`<a rel="${rel}" href="${taggedUrl(context, other)}" title="${formatTime(other.timestamp)}">${label}</a>`
      : html`<span>${label}</span>`;
  const address = ownUrl(
    context,
    capture,
    [previous, next].filter((other) => other !== undefined),
  );
  return html`<header>
    <span class="url" title="${capture.url}">${title && html`<b><bdi>${title}</bdi></b>`} ${capture.url}</span>
    <a href="${address}" title="The address of this capture">${timeOf(capture)}</a>
    <nav aria-label="Captures">
      ${step(previous, 'prev', 'Previous')} ${step(next, 'next', 'Next')}
      <a href="${searchUrl(context, capture.url)}">All captures</a>
      <a href="${taggedUrl(context, capture, RAW)}">Raw</a>
      <a href="${context.base}/">Search</a>
    </nav>
    ${notes.map((note) => html`<p role="status">${note}</p>`)}
  </header>`;
}

function content(context: RequestContext, capture: Capture, type: string): Markup {
  if (VIEWABLE.test(type)) {
    const address = taggedUrl(context, capture, UNDER_BANNER);
    return html`<iframe id="archived-page" title="The archived page" src="${address}"></iframe>`;
  }
  return html`<p>
    This is a file of the type ${type}. <a href="${taggedUrl(context, capture, RAW)}" download>Download it</a>
  </p>`;
}

/** `asked` is the timestamp in the request. */
export async function bannerPage(
  context: RequestContext,
  capture: Capture,
  options: { readonly asked: string; readonly headers: Record<string, string> },
): Promise<Response> {
  const memento = await context.lease.retriever.follow(capture);
  const head = await readHead(memento, capture.url).finally(memento.close);
  const title = head.title || (fieldText(capture, 'title') ?? '');
  const status = statusOf(memento);
  const notes = [
    distanceNote(capture, options.asked),
    status >= 400 ? `The site answered with the error ${status}.` : undefined,
  ];
  const markup = html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        ${refreshTag(context, capture, head)}
        <link rel="icon" href="data:," />
        <title>${title || capture.url} · Web archive</title>
        <style>
          ${raw(STYLE)}
        </style>
        ${TIME_STYLE}
      </head>
      <body>
        ${await banner(
          context,
          capture,
          memento.holder.format === 'snapshot' ? title : '',
          notes.filter((note) => note !== undefined),
        )}
        ${content(context, capture, mediaTypeOf(memento))} ${FRAME_SCRIPT}
      </body>
    </html>`;
  return ownPage(markup, status >= 400 ? status : 200, options.headers);
}
