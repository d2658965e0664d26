// The request header in which a proxy says whose access rules hold.
import { SurtkitError } from '../core/errors.js';
import { TextAnswer, type Answer } from './request-context.js';

/** The header's name as requests are asked for it. */
export function checkUserHeader(name: string | undefined): string | undefined {
  if (name === undefined || /^[\w-]+$/.test(name)) return name?.toLowerCase();
  throw new SurtkitError('bad-option', `"${name}" is no name of a header`, { option: 'userHeader' });
}

/** Keeps a shared cache from giving one user's answer to another. Such a cache may stand before the proxy. */
export function varyBy(userHeader: string | undefined, answer: Answer): Answer {
  if (userHeader === undefined) return answer;
  if (answer instanceof TextAnswer) {
    Object.assign(answer.headers, { vary: userHeader, 'cache-control': 'private' });
  } else {
    answer.headers.append('vary', userHeader);
    answer.headers.append('cache-control', 'private');
  }
  return answer;
}
