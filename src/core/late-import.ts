import { SurtkitError } from './errors.js';

const IN_SERVICE_WORKER = "a service worker cannot load code late; use 'surtkit/service-worker' instead";

/** Awaits a dynamic import. A failure gets an error of its own, so that it is not mistaken for damage in an archive. */
export async function loadLate<Module>(loading: Promise<Module>): Promise<Module> {
  try {
    return await loading;
  } catch (error) {
    // In a service worker, the message of a bundler's loader only says that `window` or `document` is missing.
    const cause = 'ServiceWorkerGlobalScope' in globalThis ? IN_SERVICE_WORKER : (error as Error).message;
    throw new SurtkitError('unsupported', `a part of surtkit cannot be loaded: ${cause}`);
  }
}
