// RFC 7089.
import type { Capture } from '../../cdx/capture.js';
import { SurtkitError } from '../../core/errors.js';
import { parseDate, toDate } from '../../core/timestamp.js';
import { completeUrl } from '../../lookup/ranges.js';
import { choosePage, isRedirect, pagesNear, spelled } from '../../retrieve/best-capture.js';
import { badRequest, mementoUrl, respond, safeUrl, viewUrl, type RequestContext } from '../request-context.js';
import { archivedResponse } from './archived-response.js';

const LINK_FORMAT = 'application/link-format';

const httpDate = ({ timestamp }: Capture): string => toDate(timestamp).toUTCString();
const noCapture = (url: string): SurtkitError => new SurtkitError('not-found', `${url} is not in this archive`);

function resourceLinks({ base }: RequestContext, url: string): { original: string; timegate: string; timemap: string } {
  const safe = safeUrl(url);
  return {
    original: `<${safe}>; rel="original"`,
    timegate: `<${base}/timegate/${safe}>; rel="timegate"`,
    timemap: `<${base}/timemap/link/${safe}>; rel="timemap"; type="${LINK_FORMAT}"`,
  };
}

function pagesOf({ lease, signal }: RequestContext, url: string, closest: string | undefined): Promise<Capture[]> {
  return pagesNear(lease.index, url, { closest, reverse: true, signal });
}

async function closestCapture(context: RequestContext, url: string, closest: string | undefined): Promise<Capture> {
  const page = choosePage(await pagesOf(context, url, closest), url);
  if (page) return page;
  // The key of a POST request goes on with its body.
  const filter = [
    { field: 'url', value: url },
    { field: 'timestamp', value: closest ?? '' },
  ];
  const { lease, signal } = context;
  const posted = await lease.index.lookup(`${url.split('?')[0]}?`, { match: 'prefix', filter, signal }).first();
  if (posted) return posted;
  throw noCapture(url);
}

const redirect = (location: string, headers?: Record<string, string>): Response =>
  new Response(null, { status: 302, headers: { location, ...headers } });

export async function timeGate(context: RequestContext, given: string): Promise<Response> {
  const url = completeUrl(given);
  const accepted = context.request.headers.get('accept-datetime');
  const closest = accepted === null ? undefined : parseDate(accepted);
  if (accepted !== null && closest === undefined)
    throw badRequest('Accept-Datetime must be a date such as "Sun, 26 Jan 2014 20:06:24 GMT"');
  const capture = await closestCapture(context, url, closest);
  const { original, timemap } = resourceLinks(context, url);
  const location = viewUrl(context, capture);
  return redirect(location, {
    vary: 'accept-datetime',
    link: `${original}, ${timemap}, <${location}>; rel="memento"; datetime="${httpDate(capture)}"`,
  });
}

export async function timeMap(context: RequestContext, given: string): Promise<Response> {
  const { lease, signal } = context;
  const url = completeUrl(given);
  const [first, last] = await Promise.all(
    [false, true].map((reverse) => lease.index.lookup(url, { match: 'exact', reverse, signal }).first()),
  );
  if (!first || !last) throw noCapture(url);
  const { original, timegate, timemap } = resourceLinks(context, url);
  let opening = `${original},\n${timemap.replace('rel="timemap"', 'rel="self"')}; from="${httpDate(first)}"; until="${httpDate(last)}",\n${timegate}`;
  let previous: string | undefined;
  const results = lease.index.lookup(url, { match: 'exact', collapse: 'timestamp,url', signal });
  const linkOf = (capture: Capture): string => {
    const isLast = capture.timestamp === last.timestamp && capture.url === last.url;
    const rel = `${previous === undefined ? 'first ' : ''}${isLast ? 'last ' : ''}memento`;
    previous = capture.timestamp;
    return `,\n<${viewUrl(context, capture)}>; rel="${rel}"; datetime="${httpDate(capture)}"`;
  };
  let ending: string | undefined = '\n';
  return respond(context, LINK_FORMAT, async () => {
    const lines = await results.nextLines();
    const text = lines ? opening + lines.map(({ capture }) => linkOf(capture)).join('') : ending;
    opening = '';
    if (!lines) ending = undefined;
    return text;
  });
}

/** `path` is `TIMESTAMP/URL`. With `id_` after the timestamp, it is served here even if there is a replay tool. */
export async function memento(context: RequestContext, path: string): Promise<Response> {
  const [, timestamp, raw, given] = /^(\d{1,17})([a-z]{2}_)?\/(.+)$/s.exec(path) ?? [];
  if (given === undefined) throw badRequest('a memento is at /web/TIMESTAMP/URL');
  const url = completeUrl(given);
  const capture = await closestCapture(context, url, timestamp);
  const { original, timegate, timemap } = resourceLinks(context, capture.url);
  if (context.replayUrl && !raw) return redirect(viewUrl(context, capture), { link: original });
  const redirectTo = (other: Capture): Response =>
    redirect(mementoUrl(context, { url: other.url, timestamp: other.timestamp + (raw ?? '') }), { link: original });
  if (capture.timestamp !== timestamp) return redirectTo(capture);
  const headers = { 'memento-datetime': httpDate(capture), link: `${original}, ${timegate}, ${timemap}` };
  const found = await context.lease.retriever.follow(capture);
  const target = isRedirect(capture) ? found.http?.headers.get('location') : undefined;
  if (target !== undefined && URL.parse(target, capture.url)?.href === spelled(url)) {
    // It would lead here again, as does one that only sets a cookie.
    await found.close();
    const page = (await pagesOf(context, url, timestamp)).find((other) => !isRedirect(other));
    if (page) return redirectTo(page);
    throw noCapture(url);
  }
  return archivedResponse(context, capture, found, headers);
}
