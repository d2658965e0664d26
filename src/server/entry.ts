// The server's libraries are loaded only when one of these is called.
import {
  BOOLEAN,
  checkArgument,
  checkOptions,
  FUNCTION,
  NUMBER,
  TEXT,
  TEXTS,
  type Kind,
  type OptionTable,
} from '../core/options.js';
import { OPEN_OPTIONS } from '../lookup/option-tables.js';
import { ARCHIVES } from '../retrieve/option-tables.js';
import { isLocation } from '../source/input.js';
import { checkCollectionsOptions } from './collections/options.js';
import type { Handler, HandlerOptions } from './handler.js';
import type { ServeOptions, Server } from './listen.js';

const LOCATIONS: Kind = {
  description: 'a path, a URL or an array of those',
  accepts: (value) => [value].flat().every(isLocation),
};

const HANDLER_OPTIONS: OptionTable<HandlerOptions> = {
  ...OPEN_OPTIONS,
  archives: ARCHIVES,
  replayUrl: TEXT,
  baseUrl: TEXT,
  maxResults: NUMBER,
  cors: TEXT,
  hosts: TEXTS,
  userHeader: TEXT,
  collections: { description: 'a path or a file URL', accepts: isLocation },
  writable: BOOLEAN,
  token: TEXT,
  onWarning: FUNCTION,
};

const SERVE_OPTIONS: OptionTable<ServeOptions> = { ...HANDLER_OPTIONS, port: NUMBER, host: TEXT, onRequest: FUNCTION };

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
  checkArgument('the indexes', indexes, LOCATIONS);
  checkOptions(options, HANDLER_OPTIONS);
  checkCollectionsOptions([indexes].flat().length, options);
  if (options.collections !== undefined)
    return (await import('./collections/router.js')).openCollections(options, false, false);
  return (await import('./handler.js')).openHandler(indexes, options, false);
}

/** Serves indexes, archives and folders of them over HTTP, by default only to this machine. */
export async function serve(
  indexes: string | URL | readonly (string | URL)[],
  options: ServeOptions = {},
): Promise<Server> {
  checkArgument('the indexes', indexes, LOCATIONS);
  checkOptions(options, SERVE_OPTIONS);
  checkCollectionsOptions([indexes].flat().length, options);
  return (await import('./listen.js')).listen(indexes, options, false);
}
