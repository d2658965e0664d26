import { BODY, BOOLEAN, isObject, isText, TEXT, type OptionTable } from '../core/options.js';
import type { PywbOptions } from './dialect-options.js';
import type { SurtOptions } from './keys.js';
import type { KeyedRequest } from './request.js';

const isDialect = (value: unknown): boolean => isObject(value) && 'steps' in value && Array.isArray(value.steps);

export const SURT_OPTIONS: OptionTable<SurtOptions> = {
  dialect: { description: 'a Dialect or the name of one', accepts: (value) => isText(value) || isDialect(value) },
};

export const REQUEST_OPTIONS: OptionTable<KeyedRequest> = { method: TEXT, body: BODY, contentType: TEXT };

export const PYWB_OPTIONS: OptionTable<PywbOptions> = {
  stripWww: BOOLEAN,
  lowercaseHost: BOOLEAN,
  stripDefaultPort: BOOLEAN,
  lowercasePath: BOOLEAN,
  stripPathSessionIds: BOOLEAN,
  stripTrailingSlash: BOOLEAN,
  lowercaseQuery: BOOLEAN,
  stripQuerySessionIds: BOOLEAN,
  sortQuery: BOOLEAN,
  stripEmptyQuery: BOOLEAN,
  portAfterHost: BOOLEAN,
  reverseHost: BOOLEAN,
  reverseIpAddress: BOOLEAN,
  stripEmptyPath: BOOLEAN,
  trailingComma: BOOLEAN,
  withScheme: BOOLEAN,
};
