import type { Layout } from './layout.js';
import { pywbSteps } from './pywb-steps.js';
import type { Step } from './step.js';
import type { StepName } from './steps.js';

/** The name of a built-in dialect. The keys that it gives never change between releases. */
export type DialectName = 'pywb' | 'wayback' | 'jwarc' | 'outbackcdx' | 'warcio' | 'cobalt';

/** The name of a URL parser, after the program whose parsing it imitates. */
export type ParserName = 'pywb' | 'wayback' | 'jwarc' | 'outbackcdx' | 'warcio';

/** A key function as data. If all its steps are given by name, it can be sent to other threads and machines. */
export interface Dialect {
  readonly parser: ParserName;
  readonly steps: readonly (StepName | Step)[];
  readonly layout?: Layout;
}

// prettier-ignore
const WAYBACK_RESOURCE: StepName[] = [
  'stripDefaultPort', 'stripFragment',
  'decodePath', 'resolveSegments', 'escapePath', 'lowercasePath', 'stripPathSessionIds', 'stripTrailingSlash',
  'decodeQuery', 'escapeQuery', 'stripQuerySessionIds', 'lowercaseQuery', 'sortArgumentsByName', 'stripEmptyQuery',
];

/** The built-in dialects, to read or to build your own from. */
// prettier-ignore
export const dialects: Readonly<Record<DialectName, Dialect>> = {
  pywb: {
    parser: 'pywb',
    steps: Object.keys(pywbSteps) as StepName[],
  },
  wayback: {
    parser: 'wayback',
    steps: [
      'decodeHost', 'punycodeHostStrictly', 'collapseHostDots', 'stripFirstHostDot', 'stripLastHostDot',
      'normalizeIpv4AsJava', 'lowercaseHostText', 'escapeHostOnce', 'lowercaseHostEscapes', 'stripEveryWww',
      'stripIpv6Brackets', ...WAYBACK_RESOURCE,
    ],
  },
  jwarc: {
    parser: 'jwarc',
    steps: [
      'lowercaseHostText', 'stripWww', 'stripFirstHostDot', 'stripTrailingHostDots', 'normalizeEachLabel',
      'stripDefaultPort', 'normalizeFragment',
      'hoistStrayPathEscapes', 'decodePathToText', 'lowercasePathText', 'collapseSegments', 'stripFirstPathSessionIds',
      'escapePath', 'lowercasePathEscapes', 'stripTrailingSlash',
      'stripEmptyQuery', 'hoistStrayQueryEscapes', 'decodeQueryToText', 'escapeQuery', 'lowercaseQuery',
      'stripEveryQuerySessionId', 'sortWholeArguments',
    ],
  },
  outbackcdx: {
    parser: 'outbackcdx',
    steps: [
      'halveHostDots', 'stripLastHostDot', 'punycodeHostStrictly', 'lowercaseHostText', 'decodeHostToText',
      'escapeHost', 'lowercaseHostEscapes', 'normalizeDotlessIpv4', 'formatIpv6Lossily', 'stripWww',
      'stripTrailingHostDots', 'stripDefaultPort', 'stripFragment',
      'lowercasePathText', 'hoistStrayPathEscapes', 'decodePathToText', 'escapePath', 'lowercasePathEscapes',
      'collapseSegments', 'stripPlainPathSessionIds',
      'lowercaseQueryText', 'sortWholeArguments', 'stripEmptyArguments', 'stripLongSessionIdArguments',
      'hoistStrayQueryEscapes', 'decodeQueryToText', 'escapeQuery', 'lowercaseQueryEscapes', 'stripColdFusionPair',
      'stripEmptyQuery',
    ],
    layout: { portAfterHost: true },
  },
  warcio: {
    parser: 'warcio',
    steps: ['stripDefaultPort', 'stripFragment', 'stripEmptyQuery', 'sortWholeArguments'],
  },
  cobalt: {
    parser: 'pywb',
    steps: [
      'decodeHost', 'collapseHostDots', 'trimHostDots', 'punycodeHostStably', 'collapseHostDots', 'trimHostDots',
      'lowercaseHost', 'stripWwwAboveDomain', 'normalizeIpv4AsPython', 'escapeHostDelimiters', 'lowercaseHostEscapes',
      'stripDefaultPort', 'stripFragment',
      'decodePath', 'collapseSegmentsGently', 'escapePathDelimiters', 'lowercasePath', 'stripEveryPathSessionId',
      'normalizeEachArgument', 'lowercaseQuery', 'stripSessionIdArguments', 'sortAcrossQuestionMarks',
      'stripEmptyQuery',
    ],
  },
};
