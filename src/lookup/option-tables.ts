import { SurtkitError } from '../core/errors.js';
import {
  BOOLEAN,
  checkOptions,
  FUNCTION,
  hasMethod,
  INTERNAL,
  isObject,
  isText,
  isTexts,
  NUMBER,
  TEXT,
  TEXTS,
  type Kind,
  type OptionTable,
} from '../core/options.js';
import { REMOTE_OPTIONS, SIGNAL } from '../http/option-tables.js';
import { REQUEST_OPTIONS, SURT_OPTIONS } from '../url/option-tables.js';
import { ACCESS_OPTIONS } from './access/options.js';
import type { ReachOptions } from './file-reference.js';
import type { OpenOptions } from './index.js';
import type { Filter, Query, Reference } from './query.js';

export const isPlace = (value: unknown): boolean =>
  isText(value) ||
  value instanceof URL ||
  value instanceof Blob ||
  (hasMethod(value, 'read') && 'size' in (value as object));

export const INDEX_LOCATION: Kind = {
  description: 'a path, a URL, a Blob, a ByteSource or captures',
  accepts: isPlace,
};
export const INDEX: Kind = {
  description: 'what openIndex resolves to',
  accepts: (value) => hasMethod(value, 'lookup'),
};

export const REACH_OPTIONS: OptionTable<ReachOptions> = { ...REMOTE_OPTIONS, shardsAt: TEXT };
export const OPEN_OPTIONS: OptionTable<OpenOptions> = { ...REACH_OPTIONS, ...ACCESS_OPTIONS, onDamage: FUNCTION };

/** Numbers are accepted too, since a year or a status is naturally given as one. */
const isTextOrNumber = (value: unknown): boolean => isText(value) || typeof value === 'number';
const isFilter = (value: unknown): boolean => isText(value) || (isObject(value) && !Array.isArray(value));

const TIME: Kind = {
  description: 'a string or a Date',
  accepts: (value) => isTextOrNumber(value) || value instanceof Date,
};

export const QUERY_OPTIONS: OptionTable<Query> = {
  ...SURT_OPTIONS,
  ...REQUEST_OPTIONS,
  match: TEXT,
  from: TIME,
  to: TIME,
  closest: TIME,
  reverse: BOOLEAN,
  limit: NUMBER,
  filter: {
    description: 'a string, a Filter or an array of those',
    accepts: (value) => (Array.isArray(value) ? value.every(isFilter) : isFilter(value)),
  },
  collapse: { description: 'a string or an array of strings', accepts: (value) => isText(value) || isTexts(value) },
  fields: TEXTS,
  cursor: TEXT,
  resolveRevisits: {
    description: 'true, false or a function',
    accepts: (value) => typeof value === 'boolean' || typeof value === 'function',
  },
  stage: INTERNAL,
  signal: SIGNAL,
};

export const REFERENCE_FIELDS: OptionTable<Reference> = {
  url: TEXT,
  timestamp: TEXT,
  isNotModified: BOOLEAN,
  status: NUMBER,
  weigh: INTERNAL,
};

const FILTER_OPTIONS: OptionTable<Filter> = {
  field: TEXT,
  operator: TEXT,
  value: { description: 'a string', accepts: isTextOrNumber },
  negate: BOOLEAN,
};

/** Checks a query, or the options of a job that include one. */
export function checkQuery(query: Query, table: OptionTable<Query> = QUERY_OPTIONS): void {
  checkOptions(query, table);
  if (query.filter === undefined) return;
  for (const filter of [query.filter].flat()) {
    if (typeof filter === 'string') continue;
    checkOptions(filter, FILTER_OPTIONS);
    if (filter.value === undefined)
      throw new SurtkitError('bad-option', 'a filter needs a value', { option: 'filter' });
  }
}
