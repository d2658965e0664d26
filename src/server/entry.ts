// The server's libraries are loaded only when one of these is called.
import type { Handler, HandlerOptions } from './handler.js';
import type { ServeOptions, Server } from './listen.js';

/**
 * Opens indexes, archives and folders of them, and makes a handler that follows them as they change. An archive that no
 * index line names is indexed into the user's cache.
 *
 * @example
 * ```ts
 * const handler = await createHandler('index.cdxj', { archives: 'warcs/', baseUrl: 'https://example.org/archive' });
 * expressApp.use('/archive', handler.listener);
 * ```
 */
export async function createHandler(
  indexes: string | URL | readonly (string | URL)[],
  options: HandlerOptions = {},
): Promise<Handler> {
  return (await import('./handler.js')).openHandler(indexes, options, false);
}

/** Serves indexes, archives and folders of them over HTTP, by default only to this machine. */
export async function serve(
  indexes: string | URL | readonly (string | URL)[],
  options: ServeOptions = {},
): Promise<Server> {
  return (await import('./listen.js')).listen(indexes, options, false);
}
