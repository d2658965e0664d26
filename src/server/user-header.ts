// The request header in which a proxy names the user whose access rules apply.
import { SurtkitError } from '../core/errors.js';
import { TextAnswer, type Answer } from './request-context.js';

/** Validates the header's name, and returns it in lower case. */
export function checkUserHeader(name: string | undefined): string | undefined {
  if (name === undefined || /^[\w-]+$/.test(name)) return name?.toLowerCase();
  throw new SurtkitError('bad-option', `"${name}" is no name of a header`, { option: 'userHeader' });
}

/** Keeps a shared cache, such as one in front of the proxy, from giving one user's answer to another. */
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
