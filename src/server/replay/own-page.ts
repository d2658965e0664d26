// What the server's own pages under /web/ have in common.
import { createHash } from 'node:crypto';
import { html, raw } from 'hono/html';
import type { Capture } from '../../cdx/capture.js';
import { toDate } from '../../core/timestamp.js';
import type { Markup } from '../../html/page-style.js';
import type { RequestContext } from '../request-context.js';

/**
 * An archived page may navigate only its own frame, where our CSP keeps it from the live web. A click on a link
 * therefore loads our page inside that frame, and this script moves it up to the window. It also passes the URL
 * fragment down to the frame. It replaces the frame to do so, since navigating one that has just begun to load can lose
 * the fragment.
 */
const SCRIPT = `
let frame = document.getElementById('archived-page');
const address = frame?.src;
const withoutFragment = ({ href }) => href.split('#')[0];
const showFragment = (target) => target.location.replace(address + location.hash);
if (window.frameElement?.id !== 'archived-page') {
  if (frame && location.hash) {
    const fresh = frame.cloneNode();
    fresh.src = address + location.hash;
    frame.replaceWith(fresh);
    frame = fresh;
  }
  if (frame) addEventListener('hashchange', () => showFragment(frame.contentWindow));
} else if (withoutFragment(location) !== withoutFragment(parent.location)) {
  document.body.replaceChildren();
  parent.location.replace(location.href);
} else if (frame) {
  showFragment(window);
}
`;

const POLICY =
  `default-src 'none'; script-src 'sha256-${createHash('sha256').update(SCRIPT).digest('base64')}'; ` +
  "style-src 'unsafe-inline'; img-src data:; frame-src 'self'; form-action 'none'; base-uri 'none'";

export const FRAME_SCRIPT: Markup = html`${raw(`<script>${SCRIPT}</script>`)}`;

export const formatTime = (timestamp: string): string => toDate(timestamp).toISOString().slice(0, 19).replace('T', ' ');

/** With this, a narrow screen shows only the day of a capture. */
export const TIME_STYLE: Markup = html`${raw('<style>@media (max-width: 36rem) { time span { display: none } }</style>')}`;

export function timeOf({ timestamp }: Capture): Markup {
  const [day, time] = formatTime(timestamp).split(' ');
  return html`<time>${day}<span> ${time} UTC</span></time>`;
}

export const searchUrl = ({ base }: RequestContext, url: string, match = 'exact'): string =>
  `${base}/?${new URLSearchParams({ url, match })}`;

export async function ownPage(markup: Markup, status: number, headers?: Record<string, string>): Promise<Response> {
  return new Response(String(await markup), {
    status,
    headers: {
      ...headers,
      'content-type': 'text/html; charset=utf-8',
      'content-security-policy': POLICY,
      'referrer-policy': 'no-referrer',
      vary: 'accept',
    },
  });
}
