import type { Query } from '../lookup/query.js';
import { pick } from './options.js';

/** The library's query among a command's flags, once `withIndex` has read the request's body into them. */
export function queryOf(flags: Query): Omit<Query, 'signal'> {
  return {
    ...pick(flags, 'match', 'dialect', 'method', 'body', 'contentType'),
    ...pick(flags, 'from', 'to', 'filter', 'collapse', 'resolveRevisits'),
    ...pick(flags, 'closest', 'reverse', 'limit', 'cursor', 'fields'),
  };
}
