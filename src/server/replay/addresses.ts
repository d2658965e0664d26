// The addresses of captures: /web/TIMESTAMP[~TAG][MODIFIER]/URL.
import { createHash } from 'node:crypto';
import type { Capture } from '../../cdx/capture.js';
import type { Addresser } from '../../html/rewrite/links.js';
import { completeUrl } from '../../lookup/ranges.js';
import { badRequest, mementoUrl, safeUrl, viewUrl, type RequestContext } from '../request-context.js';

/** The payload as it was archived. */
export const RAW = 'id_';
/** The page under the banner. */
export const UNDER_BANNER = 'if_';
/** A frame of an archived page, whose links stay in that frame. */
const IN_FRAME = 'fr_';

export interface MementoAddress {
  readonly timestamp: string;
  /** Tells apart the captures of a URL that have the same timestamp. */
  readonly tag: string | undefined;
  readonly modifier: string;
  readonly url: string;
}

export function parseAddress(path: string): MementoAddress {
  const [, timestamp, tag, modifier = '', given] = /^(\d{1,17})(?:~([\da-f]{8}))?([a-z]{2}_)?\/(.+)$/s.exec(path) ?? [];
  if (given === undefined) throw badRequest('a memento is at /web/TIMESTAMP/URL');
  return { timestamp, tag, modifier, url: completeUrl(given) };
}

/** It stays the same when the archive is moved to another folder. */
export const tagOf = ({ filename = '', offset }: Capture): string =>
  createHash('sha256')
    .update(`${filename.split('/').at(-1)} ${offset}`)
    .digest('hex')
    .slice(0, 8);

/** The address of this very capture, whatever others there are. */
export const taggedUrl = (context: RequestContext, capture: Capture, modifier = ''): string =>
  mementoUrl(context, { url: capture.url, timestamp: `${capture.timestamp}~${tagOf(capture)}${modifier}` });

/** Where people are sent to see a capture. The address has a tag if one of `others` would have the same. */
export function ownUrl(context: RequestContext, capture: Capture, others: readonly Capture[]): string {
  const isTwin = (other: Capture): boolean =>
    other !== capture && other.timestamp === capture.timestamp && other.urlkey === capture.urlkey;
  return !context.replayUrl && others.some(isTwin) ? taggedUrl(context, capture) : viewUrl(context, capture);
}

/** Leads the references of a document that is served with `modifier` to the archive at its time. */
export function addresserOf({ base }: RequestContext, { timestamp }: Capture, modifier: string): Addresser {
  const start = `${new URL(`${base}/web/`).pathname}${timestamp}`;
  const modifiers = { resource: '', frame: IN_FRAME, navigation: modifier === IN_FRAME ? IN_FRAME : '' };
  return (url, role) => `${start}${modifiers[role]}/${safeUrl(url)}`;
}
