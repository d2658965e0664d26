import { SurtkitError } from './errors.js';

/** Waits for a module that is loaded when first used. Its failure is told apart, so that no archive is blamed for it. */
export async function loadLate<Module>(loading: Promise<Module>): Promise<Module> {
  try {
    return await loading;
  } catch (error) {
    const remedy = "a service worker cannot load code late, so import from 'surtkit/service-worker' there";
    throw new SurtkitError('unsupported', `a part of surtkit cannot be loaded (${(error as Error).message}); ${remedy}`);
  }
}
