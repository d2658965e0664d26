import type { Capture } from '../../cdx/capture.js';
import { isRedirect, isRevisit } from '../../lookup/originals.js';
import type { RequestContext } from '../request-context.js';
import { tagOf } from './addresses.js';

/** The search for a neighbouring capture reads at most this many lines. */
const MAX_PASSED = 200;

/** Whether `other` is a version of the page. A redirect may lead straight back, and crawler metadata is no page. */
const isVersion = (other: Capture, capture: Capture): boolean =>
  !isRedirect(other.status) && (other.status !== undefined || isRevisit(other) || capture.status === undefined);

/** The version of a page that comes next after a capture, or with `reverse` the one before it. */
export async function neighbourOf(
  { lease, signal }: RequestContext,
  capture: Capture,
  reverse: boolean,
): Promise<Capture | undefined> {
  const second = capture.timestamp.slice(0, 14);
  const bound = reverse ? { to: second } : { from: second };
  const tag = tagOf(capture);
  let isPast = false;
  for await (const other of lease.index.lookup(capture.url, {
    match: 'exact',
    ...bound,
    reverse,
    limit: MAX_PASSED,
    signal,
  })) {
    if (other.timestamp === capture.timestamp && tagOf(other) === tag) isPast = true;
    else if ((isPast || !other.timestamp.startsWith(second)) && isVersion(other, capture)) return other;
  }
  return undefined;
}
