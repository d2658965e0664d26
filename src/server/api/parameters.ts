import { badRequest } from '../request-context.js';

const SHARED = [
  ...['url', 'matchType', 'from', 'to', 'closest', 'sort', 'reverse', 'limit', 'fl', 'output'],
  ...['filter', 'collapse', 'collapseTime', 'resolveRevisits', 'method', 'requestBody'],
  ...['page', 'pageSize', 'showNumPages', 'resumeKey', 'cursor'],
  // The parameter `gzip` chooses a transfer encoding, which changes no row.
  'gzip',
];
const PYWB_ONLY = ['fields', 'from_ts', 'showPagedIndex'];
const WAYBACK_ONLY = [
  ...['offset', 'last', 'fastLatest', 'showResumeKey'],
  ...['showDupeCount', 'showSkipCount', 'showGroupCount', 'showUniqCount', 'lastSkipTimestamp'],
];
/** These are refused rather than ignored, since pywb or OutbackCDX would give other rows for them. */
const UNSUPPORTED = [
  ...['allowFuzzy', 'alt_url', 'sources', 'content_type'],
  ...['urlkey', 'accesspoint', 'collapseToFirst', 'collapseToLast'],
];
const REPEATABLE = new Set(['filter', 'collapse']);

export const PYWB_PARAMETERS: ReadonlySet<string> = new Set([...SHARED, ...PYWB_ONLY]);
export const WAYBACK_PARAMETERS: ReadonlySet<string> = new Set([...SHARED, ...WAYBACK_ONLY]);

const SPELLINGS = new Map(
  [...SHARED, ...PYWB_ONLY, ...WAYBACK_ONLY, ...UNSUPPORTED].map((name) => [name.toLowerCase(), name]),
);

/**
 * Refuses parameters that would silently have no effect: a second value, a name in the wrong case, or another CDX API's
 * parameter. A name that no CDX API knows, such as a cache buster, is ignored.
 */
export function checkParameters(parameters: URLSearchParams, taken: ReadonlySet<string>): void {
  for (const [name, value] of parameters) {
    if (value === '' || REPEATABLE.has(name)) continue;
    if (taken.has(name)) {
      if (value !== parameters.get(name)) throw badRequest(`${name} takes only one value`);
      continue;
    }
    const spelling = SPELLINGS.get(name.toLowerCase());
    if (spelling === undefined) continue;
    if (taken.has(spelling)) throw badRequest(`${name} must be written as ${spelling}`);
    if (!/^(?:false|0)$/i.test(value)) throw badRequest(`${name} is not supported by this API`);
  }
}
