// RFC 7089.
import { headerName } from '../archive/head.js';
import type { Capture } from '../cdx/capture.js';
import { parseDate, toDate } from '../cdx/timestamp.js';
import { SurtkitError } from '../errors.js';
import { completeUrl } from '../lookup/ranges.js';
import { archivedResponse } from './archived-response.js';
import { badRequest, mementoUrl, respond, safeUrl, viewUrl, type Exchange } from './exchange.js';

const LINK_FORMAT = 'application/link-format';
const LOCATION = headerName('Location');
const CANDIDATES = 32;

const httpDate = ({ timestamp }: Capture): string => toDate(timestamp).toUTCString();
const noCapture = (url: string): SurtkitError => new SurtkitError('not-found', `${url} is not in this archive`);
const spelled = (url: string): string => URL.parse(url)?.href ?? url;

function resourceLinks({ base }: Exchange, url: string): { original: string; timegate: string; timemap: string } {
  const safe = safeUrl(url);
  return {
    original: `<${safe}>; rel="original"`,
    timegate: `<${base}/timegate/${safe}>; rel="timegate"`,
    timemap: `<${base}/timemap/link/${safe}>; rel="timemap"; type="${LINK_FORMAT}"`,
  };
}

/** `http://a` often redirects to `https://a` under the same key, and following that to itself would never end. */
async function closestCapture({ lease, signal }: Exchange, url: string, closest: string | undefined): Promise<Capture> {
  const candidates = await lease.index
    .lookup(url, { match: 'exact', closest, reverse: true, limit: CANDIDATES, signal })
    .toArray();
  if (candidates.length === 0) {
    // The key of a POST request goes on with its body.
    const filter = [
      { field: 'url', value: url },
      { field: 'timestamp', value: closest ?? '' },
    ];
    const posted = await lease.index.lookup(`${url.split('?')[0]}?`, { match: 'prefix', filter, signal }).first();
    if (posted) return posted;
    throw noCapture(url);
  }
  const isAsSpelled = (capture: Capture): boolean => spelled(capture.url) === spelled(url);
  const isRedirect = ({ status = 0 }: Capture): boolean => status >= 300 && status < 400;
  const best = candidates.find((capture) => isAsSpelled(capture) || !isRedirect(capture)) ?? candidates[0];
  return candidates.find((capture) => capture.timestamp === best.timestamp && isAsSpelled(capture)) ?? best;
}

const redirect = (location: string, headers?: Record<string, string>): Response =>
  new Response(null, { status: 302, headers: { location, ...headers } });

export async function timeGate(exchange: Exchange, given: string): Promise<Response> {
  const url = completeUrl(given);
  const accepted = exchange.request.headers.get('accept-datetime');
  const closest = accepted === null ? undefined : parseDate(accepted);
  if (accepted !== null && closest === undefined)
    throw badRequest('Accept-Datetime must be a date such as "Sun, 26 Jan 2014 20:06:24 GMT"');
  const capture = await closestCapture(exchange, url, closest);
  const { original, timemap } = resourceLinks(exchange, url);
  const location = viewUrl(exchange, capture);
  return redirect(location, {
    vary: 'accept-datetime',
    link: `${original}, ${timemap}, <${location}>; rel="memento"; datetime="${httpDate(capture)}"`,
  });
}

export async function timeMap(exchange: Exchange, given: string): Promise<Response> {
  const { lease, signal } = exchange;
  const url = completeUrl(given);
  const [first, last] = await Promise.all(
    [false, true].map((reverse) => lease.index.lookup(url, { match: 'exact', reverse, signal }).first()),
  );
  if (!first || !last) throw noCapture(url);
  const { original, timegate, timemap } = resourceLinks(exchange, url);
  let opening = `${original},\n${timemap.replace('rel="timemap"', 'rel="self"')}; from="${httpDate(first)}"; until="${httpDate(last)}",\n${timegate}`;
  let previous: string | undefined;
  const results = lease.index.lookup(url, { match: 'exact', collapse: 'timestamp,url', signal });
  const linkOf = (capture: Capture): string => {
    const isLast = capture.timestamp === last.timestamp && capture.url === last.url;
    const rel = `${previous === undefined ? 'first ' : ''}${isLast ? 'last ' : ''}memento`;
    previous = capture.timestamp;
    return `,\n<${viewUrl(exchange, capture)}>; rel="${rel}"; datetime="${httpDate(capture)}"`;
  };
  let ending: string | undefined = '\n';
  return respond(exchange, LINK_FORMAT, async () => {
    const lines = await results.nextLines();
    const text = lines ? opening + lines.map(({ capture }) => linkOf(capture)).join('') : ending;
    opening = '';
    if (!lines) ending = undefined;
    return text;
  });
}

/** `path` is `TIMESTAMP/URL`. With `id_` after the timestamp, it is served here even if there is a replay tool. */
export async function memento(exchange: Exchange, path: string): Promise<Response> {
  const [, timestamp, raw, given] = /^(\d{1,17})([a-z]{2}_)?\/(.+)$/s.exec(path) ?? [];
  if (given === undefined) throw badRequest('a memento is at /web/TIMESTAMP/URL');
  const url = completeUrl(given);
  const capture = await closestCapture(exchange, url, timestamp);
  const { original, timegate, timemap } = resourceLinks(exchange, capture.url);
  if (exchange.replayUrl && !raw) return redirect(viewUrl(exchange, capture), { link: original });
  if (capture.timestamp !== timestamp) {
    return redirect(mementoUrl(exchange, { ...capture, timestamp: capture.timestamp + (raw ?? '') }), {
      link: original,
    });
  }
  const headers = { 'memento-datetime': httpDate(capture), link: `${original}, ${timegate}, ${timemap}` };
  const found = await exchange.lease.retriever.follow(capture);
  const target = found.http?.get(LOCATION);
  if (
    target !== undefined &&
    spelled(capture.url) !== spelled(url) &&
    URL.parse(target, capture.url)?.href === spelled(url)
  ) {
    // Only the redirect to it was captured.
    await found.close();
    throw noCapture(url);
  }
  return archivedResponse(exchange, capture, found, headers);
}
