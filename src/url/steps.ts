import * as hosts from './host.js';
import * as paths from './path.js';
import * as queries from './query.js';
import * as sessionIds from './session-ids.js';
import { trimEnd } from '../core/byte-string.js';
import { normalizeDotlessIpv4, normalizeIpv4Java } from './ipv4.js';
import { escapeMinimally, escaper, fullyDecode, fullyDecodeToText, hoistStrayEscapes } from './percent.js';
import { pywbSteps } from './pywb-steps.js';
import { lowercaseEscapes, onFragment, onHost, onPath, onQuery, onSegments, type Step } from './step.js';
import { lowercaseUtf8 } from './unicode.js';

export type { Step };

const normalizeText = (text: string): string =>
  lowercaseEscapes(escapeMinimally(fullyDecodeToText(hoistStrayEscapes(text))));
const escapeHostDelimiters = escaper(/[\0- #%),/:?@[\]\x7f-\xff]/);
const escapePathDelimiters = escaper(/[\0- #%?\x7f-\xff]/);
const escapeQueryDelimiters = escaper(/[\0- #%&?\x7f-\xff]/);

/** The steps that dialects are made of, by name. docs/dialects.md describes their kinds. */
export const steps = {
  ...pywbSteps,

  decodeHostToText: onHost(fullyDecodeToText),
  normalizeEachLabel: onHost((host) =>
    host.replace(/[^.]+/g, (label) => normalizeText(label).replaceAll('.', hosts.DOT_IN_LABEL)),
  ),
  punycodeHostStably: onHost(hosts.punycodeStably),
  punycodeHostStrictly: onHost(hosts.punycodeStrictly),
  collapseHostDots: onHost((host) => host.replace(/\.{2,}/g, '.')),
  stripFirstHostDot: onHost((host) => host.replace(/^\./, '')),
  stripTrailingHostDots: onHost((host) => trimEnd(host, (code) => code === 0x2e)),
  stripLastHostDot: onHost((host) => (host.endsWith('.') ? host.slice(0, -1) : host)),
  normalizeIpv4AsJava: onHost(normalizeIpv4Java),
  normalizeDotlessIpv4: onHost(normalizeDotlessIpv4),
  stripIpv6Brackets: onHost((host) => (/^\[[^.]*\]$/.test(host) ? host.slice(1, -1) : host)),
  formatIpv6Lossily: onHost(hosts.formatIpv6Lossily),
  lowercaseHostText: onHost(lowercaseUtf8),
  escapeHostOnce: onHost((host) => escapeMinimally(host).replace(/%25(?=[0-9a-f]{2})/gi, '%')),
  escapeHostDelimiters: onHost((host) => (hosts.isBareIpv6(host) ? host : escapeHostDelimiters(host))),
  stripEveryWww: onHost((host) => hosts.stripWwwLabels(host, 1)),
  stripWwwAboveDomain: onHost((host) => hosts.stripWwwLabels(host, 2)),

  hoistStrayPathEscapes: onPath(hoistStrayEscapes),
  decodePathToText: onPath(fullyDecodeToText),
  collapseSegments: onSegments(paths.collapseSegments),
  collapseSegmentsGently: onSegments(paths.collapseSegmentsGently),
  escapePathDelimiters: onPath(escapePathDelimiters),
  lowercasePathText: onPath(lowercaseUtf8),
  lowercasePathEscapes: onPath(lowercaseEscapes),
  stripFirstPathSessionIds: onPath(sessionIds.stripFirstAspNetIds),
  stripPlainPathSessionIds: onPath(sessionIds.stripPlainPathIds),
  stripEveryPathSessionId: onPath(sessionIds.stripAllAspNetIds),

  hoistStrayQueryEscapes: onQuery(hoistStrayEscapes),
  decodeQueryToText: onQuery(fullyDecodeToText),
  normalizeEachArgument: onQuery((query) =>
    query.replace(/[^&?]+/g, (argument) => escapeQueryDelimiters(fullyDecode(argument))),
  ),
  stripEveryQuerySessionId: onQuery(sessionIds.stripEverySessionId),
  stripSessionIdArguments: onQuery(sessionIds.stripWholeSessionIds),
  stripLongSessionIdArguments: onQuery((query) =>
    sessionIds.mayHoldSessionId(query)
      ? queries.keepArguments(query, (argument) => !sessionIds.isLongSessionId(argument))
      : query,
  ),
  stripColdFusionPair: onQuery(sessionIds.stripNumericColdFusionPair),
  stripEmptyArguments: onQuery(queries.stripEmptyArguments),
  lowercaseQueryText: onQuery(lowercaseUtf8),
  lowercaseQueryEscapes: onQuery(lowercaseEscapes),
  sortWholeArguments: onQuery(queries.sortWholeArguments),
  sortAcrossQuestionMarks: onQuery(queries.sortAcrossQuestionMarks),

  normalizeFragment: onFragment((fragment) => normalizeText(fragment)),
} satisfies Record<string, Step>;

/** The name of one of {@link steps}. */
export type StepName = keyof typeof steps;
