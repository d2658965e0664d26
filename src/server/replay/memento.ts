// The Memento protocol (RFC 7089): TimeGate, TimeMap and mementos.
import type { Capture } from '../../cdx/capture.js';
import { SurtkitError } from '../../core/errors.js';
import { loadLate } from '../../core/late-import.js';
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
import { parseAddress, RAW, tagOf, type MementoAddress } from './addresses.js';
import { archivedResponse } from './archived-response.js';
import { mayAskForFont } from './draft.js';

const LINK_FORMAT = 'application/link-format';
const REDIRECTS = [301, 302, 303, 307, 308];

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
  if (lease.index.servers.length > 0) throw noCapture(url);
  // Look for a POST capture, whose key is the URL's plus its body. That prefix search is cheap only in files.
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

async function captureAt(context: RequestContext, { timestamp, tag, url }: MementoAddress): Promise<Capture> {
  const { lease, signal } = context;
  if (tag !== undefined) {
    const second = timestamp.slice(0, 14);
    for await (const capture of lease.index.lookup(url, { match: 'exact', from: second, to: second, signal })) {
      if (tagOf(capture) === tag) return capture;
    }
  }
  return closestCapture(context, url, timestamp);
}

const isFolder = (url: string): boolean => URL.parse(url)?.pathname.endsWith('/') ?? false;

/** Whether an address is the capture's own. `dir` and `dir/` have one key, but relative links differ between them. */
function isAddressOf(capture: Capture, { timestamp, tag, modifier, url }: MementoAddress): boolean {
  const lacksSlash = modifier !== RAW && isFolder(capture.url) && !isFolder(url);
  return capture.timestamp === timestamp && (tag === undefined || tag === tagOf(capture)) && !lacksSlash;
}

/** Whether a request is a page view. Browsers accept `text/html` for those, and not for subresources. */
const isForPerson = ({ request }: RequestContext): boolean => request.header('accept')?.includes('text/html') ?? false;

/** Whether a capture is a redirect. Its record is read, since the index line of a revisit may have no status. */
async function leadsOn({ lease }: RequestContext, capture: Capture): Promise<boolean> {
  if (capture.status !== undefined && !REDIRECTS.includes(capture.status)) return false;
  const { http, close } = await lease.retriever.follow(capture);
  await close();
  return REDIRECTS.includes(http?.status ?? 200) && http?.headers.get('location') !== undefined;
}

async function replay(context: RequestContext, address: MementoAddress): Promise<Response> {
  const { timestamp, modifier } = address;
  const capture = await captureAt(context, address);
  if (address.part !== undefined) {
    if (!isAddressOf(capture, { ...address, url: capture.url })) throw noCapture(address.url);
    const { partResponse } = await loadLate(import('./part-response.js'));
    return partResponse(context, capture, address.part, modifier);
  }
  const { original, timegate, timemap } = resourceLinks(context, capture.url);
  if (context.replayUrl && !modifier) return redirect(viewUrl(context, capture), { link: original });
  const headers = { 'memento-datetime': httpDate(capture), link: `${original}, ${timegate}, ${timemap}` };
  const isOwnAddress = isAddressOf(capture, address);
  if (!modifier && isForPerson(context) && !(await leadsOn(context, capture))) {
    const { bannerPage, distanceNote } = await loadLate(import('./banner-page.js'));
    // A redirect would lose the date that was asked for, which the banner names if it is far.
    if (isOwnAddress || distanceNote(capture, timestamp))
      return bannerPage(context, capture, { asked: timestamp, headers });
  }
  if (isOwnAddress) {
    return archivedResponse(context, capture, {
      modifier,
      headers: modifier ? headers : { ...headers, vary: 'accept' },
    });
  }
  const location = mementoUrl(context, { url: capture.url, timestamp: capture.timestamp + modifier });
  return redirect(location, { link: original });
}

/** Serves `path`, which is `TIMESTAMP/URL`. With a modifier, it is served here even if there is a replay tool. */
export async function memento(context: RequestContext, path: string): Promise<Response> {
  const address = parseAddress(path);
  try {
    const response = await replay(context, address);
    // A sandboxed page needs CORS on each redirect that leads to a font. This lets no one read the redirect itself.
    const isRedirect = REDIRECTS.includes(response.status) && response.headers.has('location');
    if (isRedirect && mayAskForFont(context, address.modifier)) {
      response.headers.set('access-control-allow-origin', 'null');
    }
    return response;
  } catch (error) {
    if (address.modifier === RAW || !isForPerson(context)) throw error;
    const { failurePage } = await loadLate(import('./failure-page.js'));
    return failurePage(context, address, error);
  }
}
