// The state of a search, and its form in the address of the page.
import type { MatchType } from '../../lookup/query.js';
import { badRequest, integerParameter, isSet, type RequestContext } from '../request-context.js';

/** From the narrowest to the widest. */
export const MATCH_TYPES: readonly MatchType[] = ['exact', 'prefix', 'host', 'domain'];

/** What a search leaves out. Each field is a parameter of the same name, and has a control. */
export interface Narrowing {
  /** Keep only HTML pages with the status 200. */
  readonly pages: boolean;
  /** Keep only the captures that differ from the one before of their URL. */
  readonly changed: boolean;
  /** Keep only the pages whose text holds these words. `findWords` applies it, since that takes reading them. */
  readonly containing: string;
}

export interface Search {
  /** The text in the search box. */
  readonly url: string;
  /** Without one, the text decides. */
  readonly match: MatchType | undefined;
  readonly narrowing: Narrowing;
  /** A year, a year and month, or nothing. */
  readonly period: string;
  /** How many rows come before those that are shown. */
  readonly skip: number;
}

export const NO_SEARCH: Search = {
  url: '',
  match: undefined,
  narrowing: { pages: false, changed: false, containing: '' },
  period: '',
  skip: 0,
};

export const isNarrowed = ({ narrowing }: Search): boolean => Object.values(narrowing).some(Boolean);

export function searchOf(context: RequestContext): Search {
  const text = (name: string): string => context.parameters.get(name)?.trim() ?? '';
  const match = MATCH_TYPES.find((type) => type === text('match'));
  if (text('match') && !match) throw badRequest(`match must be one of ${MATCH_TYPES.join(', ')}`);
  if (!/^(?:\d{4}(?:0[1-9]|1[0-2])?)?$/.test(text('period')))
    throw badRequest('period must be a year such as 2014, or a month such as 201402');
  return {
    url: text('url'),
    match,
    narrowing: { pages: isSet(context, 'pages'), changed: isSet(context, 'changed'), containing: text('containing') },
    period: text('period'),
    skip: integerParameter(context, 'skip') ?? 0,
  };
}

export function parametersOf({ narrowing, ...others }: Search): URLSearchParams {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries({ ...others, ...narrowing })) {
    if (value) parameters.set(name, value === true ? '1' : String(value));
  }
  return parameters;
}

/** The address of a search with some changes. It starts at the first row, unless they say otherwise. */
export const linkTo = (search: Search, changes: Partial<Search> = {}): string =>
  `?${parametersOf({ ...search, skip: 0, ...changes })}`;
