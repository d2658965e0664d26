// RFC 7089.
import type { Capture } from '../../cdx/capture.js';
import { SurtkitError } from '../../core/errors.js';
import { parseDate, toDate } from '../../core/timestamp.js';
import { completeUrl } from '../../lookup/ranges.js';
import { CaptureChooser } from '../../retrieve/best-capture.js';
import {
  badRequest,
  mementoUrl,
  respond,
  safeUrl,
  viewUrl,
  type Answer,
  type RequestContext,
} from '../request-context.js';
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

async function closestCapture(context: RequestContext, url: string, closest: string | undefined): Promise<Capture> {
  const { lease, signal } = context;
  const chosen = await new CaptureChooser(lease.index, { closest, reverse: true, signal }, lease.retriever).nearest(
    url,
  );
  if (chosen?.isEndless) throw new SurtkitError('not-found', `${url} is in this archive only as a loop of redirects`);
  if (chosen) return chosen.capture;
  // The key of a POST request goes on with its body.
  const filter = [
    { field: 'url', value: url },
    { field: 'timestamp', value: closest ?? '' },
  ];
  const posted = await lease.index.lookup(`${url.split('?')[0]}?`, { match: 'prefix', filter, signal }).first();
  if (posted) return posted;
  throw noCapture(url);
}

const redirect = (location: string, headers?: Record<string, string>): Response =>
  new Response(null, { status: 302, headers: { location, ...headers } });

export async function timeGate(context: RequestContext, given: string): Promise<Response> {
  const url = completeUrl(given);
  const accepted = context.request.header('accept-datetime');
  const closest = accepted === undefined ? undefined : parseDate(accepted);
  if (accepted !== undefined && closest === undefined)
    throw badRequest('Accept-Datetime must be a date such as "Sun, 26 Jan 2014 20:06:24 GMT"');
  const capture = await closestCapture(context, url, closest);
  const { original, timemap } = resourceLinks(context, url);
  const location = viewUrl(context, capture);
  return redirect(location, {
    vary: 'accept-datetime',
    link: `${original}, ${timemap}, <${location}>; rel="memento"; datetime="${httpDate(capture)}"`,
  });
}

export async function timeMap(context: RequestContext, given: string): Promise<Answer> {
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
  const [, timestamp, modifier = '', given] = /^(\d{1,17})([a-z]{2}_)?\/(.+)$/s.exec(path) ?? [];
  if (given === undefined) throw badRequest('a memento is at /web/TIMESTAMP/URL');
  const url = completeUrl(given);
  const capture = await closestCapture(context, url, timestamp);
  const { original, timegate, timemap } = resourceLinks(context, capture.url);
  if (context.replayUrl && !modifier) return redirect(viewUrl(context, capture), { link: original });
  if (capture.timestamp !== timestamp) {
    const location = mementoUrl(context, { url: capture.url, timestamp: capture.timestamp + modifier });
    return redirect(location, { link: original });
  }
  const headers = { 'memento-datetime': httpDate(capture), link: `${original}, ${timegate}, ${timemap}` };
  return archivedResponse(context, capture, { modifier, headers });
}
