import * as hosts from './host.js';
import * as paths from './path.js';
import * as queries from './query.js';
import * as sessionIds from './session-ids.js';
import { lowercaseAscii, trimEnd } from '../core/byte-string.js';
import { normalizeDotlessIpv4, normalizeIpv4Java, normalizeIpv4Python } from './ipv4.js';
import type { UrlParts } from './parts.js';
import { escapeMinimally, escaper, fullyDecode, fullyDecodeToText, hoistStrayEscapes } from './percent.js';
import { lowercaseUtf8 } from './unicode.js';

/** One change to a parsed URL. It returns new parts, or its argument if there is nothing to change. */
export type Step = (url: UrlParts) => UrlParts;

type Rewrite<Result = string | undefined> = (value: string, url: UrlParts) => Result;

/** Makes a step from a rewrite of one part. An absent part is passed over, and `undefined` removes the part. */
function onPart(part: keyof UrlParts, read: (url: UrlParts) => string | undefined, rewrite: Rewrite): Step {
  return (url) => {
    const before = read(url);
    const after = before === undefined ? undefined : rewrite(before, url);
    if (after === before) return url;
    // Spelled out, this copy is several times faster than a spread.
    const { prefix, scheme, userinfo, host, port, path, query, fragment } = url;
    const changed: Record<keyof UrlParts, string | undefined> = {
      prefix,
      scheme,
      userinfo,
      host,
      port,
      path,
      query,
      fragment,
    };
    changed[part] = after;
    return changed as UrlParts;
  };
}

const onHost = (rewrite: Rewrite): Step => onPart('host', (url) => url.host, rewrite);
const onPort = (rewrite: Rewrite): Step => onPart('port', (url) => url.port, rewrite);
const onPath = (rewrite: Rewrite<string>): Step => onPart('path', (url) => url.path, rewrite);
const onQuery = (rewrite: Rewrite): Step => onPart('query', (url) => url.query, rewrite);
const onFragment = (rewrite: Rewrite): Step => onPart('fragment', (url) => url.fragment, rewrite);
/** Without a host, a path is opaque text. */
const onSegments = (rewrite: (path: string) => string): Step =>
  onPath((path, url) => (url.host === undefined ? path : rewrite(path)));

const lowercaseEscapes = (text: string): string =>
  text.includes('%') ? text.replace(/%[0-9A-F]{2}/g, lowercaseAscii) : text;
const normalizeText = (text: string): string =>
  lowercaseEscapes(escapeMinimally(fullyDecodeToText(hoistStrayEscapes(text))));
const escapeHostDelimiters = escaper(/[\0- #%),/:?@[\]\x7f-\xff]/);
const escapePathDelimiters = escaper(/[\0- #%?\x7f-\xff]/);
const escapeQueryDelimiters = escaper(/[\0- #%&?\x7f-\xff]/);

/** The steps that dialects are made of, by name. docs/dialects.md describes their kinds. */
export const steps = {
  decodeHost: onHost(fullyDecode),
  decodeHostToText: onHost(fullyDecodeToText),
  normalizeEachLabel: onHost((host) =>
    host.replace(/[^.]+/g, (label) => normalizeText(label).replaceAll('.', hosts.DOT_IN_LABEL)),
  ),
  punycodeHostLeniently: onHost(hosts.punycodeLeniently),
  punycodeHostStably: onHost(hosts.punycodeStably),
  punycodeHostStrictly: onHost(hosts.punycodeStrictly),
  halveHostDots: onHost((host) => (host.includes('..') ? host.replaceAll('..', '.') : host)),
  collapseHostDots: onHost((host) => host.replace(/\.{2,}/g, '.')),
  trimHostDots: onHost((host) => hosts.trimDots(host) || undefined),
  stripFirstHostDot: onHost((host) => host.replace(/^\./, '')),
  stripTrailingHostDots: onHost((host) => trimEnd(host, (code) => code === 0x2e)),
  stripLastHostDot: onHost((host) => (host.endsWith('.') ? host.slice(0, -1) : host)),
  normalizeIpv4AsPython: onHost(normalizeIpv4Python),
  normalizeIpv4AsJava: onHost(normalizeIpv4Java),
  normalizeDotlessIpv4: onHost(normalizeDotlessIpv4),
  stripIpv6Brackets: onHost((host) => (/^\[[^.]*\]$/.test(host) ? host.slice(1, -1) : host)),
  formatIpv6Lossily: onHost(hosts.formatIpv6Lossily),
  lowercaseHost: onHost(lowercaseAscii),
  lowercaseHostText: onHost(lowercaseUtf8),
  escapeHost: onHost(escapeMinimally),
  escapeHostOnce: onHost((host) => escapeMinimally(host).replace(/%25(?=[0-9a-f]{2})/gi, '%')),
  escapeHostDelimiters: onHost((host) => (hosts.isBareIpv6(host) ? host : escapeHostDelimiters(host))),
  lowercaseHostEscapes: onHost(lowercaseEscapes),
  stripWww: onHost((host, url) => (url.scheme === 'dns' ? host : hosts.stripWww(host))),
  stripEveryWww: onHost((host) => hosts.stripWwwLabels(host, 1)),
  stripWwwAboveDomain: onHost((host) => hosts.stripWwwLabels(host, 2)),

  stripDefaultPort: onPort((port, url) => (hosts.isDefaultPort(port, url.scheme) ? undefined : port)),

  decodePath: onPath(fullyDecode),
  hoistStrayPathEscapes: onPath(hoistStrayEscapes),
  decodePathToText: onPath(fullyDecodeToText),
  resolveSegments: onSegments(paths.resolveSegments),
  collapseSegments: onSegments(paths.collapseSegments),
  collapseSegmentsGently: onSegments(paths.collapseSegmentsGently),
  escapePath: onPath(escapeMinimally),
  escapePathDelimiters: onPath(escapePathDelimiters),
  lowercasePath: onPath(lowercaseAscii),
  lowercasePathText: onPath(lowercaseUtf8),
  lowercasePathEscapes: onPath(lowercaseEscapes),
  stripPathSessionIds: onPath(sessionIds.stripAspNetIds),
  stripFirstPathSessionIds: onPath(sessionIds.stripFirstAspNetIds),
  stripPlainPathSessionIds: onPath(sessionIds.stripPlainPathIds),
  stripEveryPathSessionId: onPath(sessionIds.stripAllAspNetIds),
  stripTrailingSlash: onPath(paths.stripTrailingSlash),

  decodeQuery: onQuery(fullyDecode),
  hoistStrayQueryEscapes: onQuery(hoistStrayEscapes),
  decodeQueryToText: onQuery(fullyDecodeToText),
  escapeQuery: onQuery(escapeMinimally),
  normalizeEachArgument: onQuery((query) =>
    query.replace(/[^&?]+/g, (argument) => escapeQueryDelimiters(fullyDecode(argument))),
  ),
  stripQuerySessionIds: onQuery(sessionIds.stripLastSessionIds),
  stripEveryQuerySessionId: onQuery(sessionIds.stripEverySessionId),
  stripSessionIdArguments: onQuery(sessionIds.stripWholeSessionIds),
  stripLongSessionIdArguments: onQuery((query) =>
    queries.keepArguments(query, (argument) => !sessionIds.isLongSessionId(argument)),
  ),
  stripColdFusionPair: onQuery(sessionIds.stripNumericColdFusionPair),
  stripEmptyArguments: onQuery((query) => queries.keepArguments(query, Boolean)),
  lowercaseQuery: onQuery(lowercaseAscii),
  lowercaseQueryText: onQuery(lowercaseUtf8),
  lowercaseQueryEscapes: onQuery(lowercaseEscapes),
  sortArgumentsByName: onQuery(queries.sortArgumentsByName),
  sortWholeArguments: onQuery(queries.sortWholeArguments),
  sortAcrossQuestionMarks: onQuery(queries.sortAcrossQuestionMarks),
  stripEmptyQuery: onQuery((query) => query || undefined),

  stripFragment: onFragment(() => undefined),
  normalizeFragment: onFragment((fragment) => normalizeText(fragment)),
} satisfies Record<string, Step>;

/** The name of one of {@link steps}. */
export type StepName = keyof typeof steps;
