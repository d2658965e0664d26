// Answers /archived/URL from site.wacz, of which it fetches only the ranges that it needs.
// A page starts it with `navigator.serviceWorker.register('bundle.js')`.
import { bestCapture, openIndex, readPayload } from 'surtkit/service-worker';

const PREFIX = new URL('archived/', self.location).href;
let index;

async function answer(url) {
  index ??= await openIndex('site.wacz');
  const capture = await bestCapture(index, url);
  if (!capture) return new Response('Not archived', { status: 404 });
  const pieces = readPayload(capture, { index });
  const body = new ReadableStream({
    async pull(controller) {
      const { done, value } = await pieces.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: () => pieces.return(),
  });
  // The sandbox keeps an archived page's scripts from acting as this site.
  const headers = { 'content-type': capture.mime ?? 'application/octet-stream', 'content-security-policy': 'sandbox' };
  return new Response(body, { headers });
}

self.addEventListener('activate', (event) => event.waitUntil(self.clients.claim()));
self.addEventListener('fetch', (event) => {
  const { url } = event.request;
  if (url.startsWith(PREFIX)) event.respondWith(answer(url.slice(PREFIX.length)));
});
