// The addresses of captures: /web/TIMESTAMP[~TAG[~PART]][MODIFIER]/URL.
import { createHash, timingSafeEqual } from 'node:crypto';
import type { Capture } from '../../cdx/capture.js';
import type { Addresser } from '../../html/rewrite/links.js';
import { completeUrl } from '../../lookup/ranges.js';
import { badRequest, mementoUrl, safeUrl, viewUrl, type RequestContext } from '../request-context.js';
import type { MhtmlParts } from './mhtml-parts.js';
import { styleKeyOf } from './style-key.js';

/** The modifier for the payload as it was archived. */
export const RAW = 'id_';
/** The modifier for the page that is shown under the banner. */
export const UNDER_BANNER = 'if_';
/** The modifier for a frame of an archived page, whose links stay in that frame. */
const IN_FRAME = 'fr_';
/** The modifier for a subresource. Without one it would redirect to the replay tool, which the page's CSP forbids. */
const IN_PAGE = 'mp_';
/** The modifier for style sheets and what they load. The server's style key follows it (see style-key.ts). */
const IN_STYLE = 'cs_';
const ADDRESS = /^(\d{1,17})(?:~([\da-f]{8})(?:~(\d{1,5}))?)?([a-z]{2}_|cs_[\da-f]{24})?\/(.+)$/s;

export interface MementoAddress {
  readonly timestamp: string;
  /** Tells apart the captures of a URL that have the same timestamp. */
  readonly tag: string | undefined;
  /** The number of a part of an MHTML file. */
  readonly part: number | undefined;
  readonly modifier: string;
  readonly url: string;
}

export function parseAddress(path: string): MementoAddress {
  const [, timestamp, tag, part, modifier = '', given] = ADDRESS.exec(path) ?? [];
  if (given === undefined) throw badRequest('a memento is at /web/TIMESTAMP/URL');
  // Proxies such as nginx merge the slashes in a path.
  const url = completeUrl(given.replace(/^(https?|ftp):\/(?!\/)/i, '$1://'));
  return { timestamp, tag, part: part ? Number(part) : undefined, modifier, url };
}

/** A short hash of a capture's file name and offset. It stays the same when the archive moves to another folder. */
export const tagOf = ({ filename = '', offset }: Capture): string =>
  createHash('sha256')
    .update(`${filename.split('/').at(-1)} ${offset}`)
    .digest('hex')
    .slice(0, 8);

/** The address of exactly this capture, even if others have the same URL and timestamp. */
export const taggedUrl = (context: RequestContext, capture: Capture, modifier = ''): string =>
  mementoUrl(context, { url: capture.url, timestamp: `${capture.timestamp}~${tagOf(capture)}${modifier}` });

/** Where people are sent to see a capture. The address has a tag if one of `others` would have the same. */
export function ownUrl(context: RequestContext, capture: Capture, others: readonly Capture[]): string {
  const isTwin = (other: Capture): boolean =>
    other !== capture && other.timestamp === capture.timestamp && other.urlkey === capture.urlkey;
  return !context.replayUrl && others.some(isTwin) ? taggedUrl(context, capture) : viewUrl(context, capture);
}

/** Whether a modifier carries the style key, which shows that this server wrote the address into a document. */
export function hasStyleKey(context: RequestContext, modifier: string): boolean {
  if (modifier.length <= IN_STYLE.length) return false;
  return timingSafeEqual(Buffer.from(modifier), Buffer.from(IN_STYLE + styleKeyOf(context)));
}

/** How a document is being served. */
export interface Serving {
  readonly modifier: string;
  readonly contentType: string;
  /** The parts of the MHTML file that the document is in, if any. */
  readonly parts?: MhtmlParts;
}

/**
 * The modifier with the style key, if the document may reveal it. Any site can load a style sheet and see the URLs in
 * it, so a style sheet gets the key only if it was requested with the key.
 */
function styleModifier(context: RequestContext, { modifier, contentType }: Serving): string | undefined {
  const mayTell = !/text\/css/i.test(contentType) || hasStyleKey(context, modifier);
  return mayTell ? IN_STYLE + styleKeyOf(context) : undefined;
}

/** Maps a document's URLs to the parts of its own MHTML file, or else to the archive at the capture's time. */
export function addresserOf(context: RequestContext, capture: Capture, serving: Serving): Addresser {
  const start = `${new URL(`${context.base}/web/`).pathname}${capture.timestamp}`;
  const navigation = serving.modifier === IN_FRAME ? IN_FRAME : '';
  const resource = context.replayUrl ? IN_PAGE : '';
  const modifiers = { resource, frame: IN_FRAME, navigation, style: styleModifier(context, serving) ?? resource };
  return (url, role) => {
    const part = role === 'navigation' ? undefined : serving.parts?.numberOf(url);
    if (part === undefined) return `${start}${modifiers[role]}/${safeUrl(url)}`;
    const page = capture.url.split('#')[0];
    return `${start}~${tagOf(capture)}~${part}${modifiers[role]}/${safeUrl(page + new URL(url).hash)}`;
  };
}
