import { badRequest } from '../request-context.js';

/** Refuses a parameter that would have no effect: one that is not among `taken`, or a second value. */
export function refuseOthers(parameters: URLSearchParams, taken: readonly string[]): void {
  for (const [name, value] of parameters) {
    if (value === '') continue;
    if (!taken.includes(name))
      throw badRequest(`${name} is not supported here${taken.length > 0 ? `; choose from ${taken.join(', ')}` : ''}`);
    if (name !== 'filter' && value !== parameters.get(name)) throw badRequest(`${name} takes only one value`);
  }
}
