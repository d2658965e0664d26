import * as hosts from './host.js';
import * as paths from './path.js';
import * as queries from './query.js';
import * as sessionIds from './session-ids.js';
import { lowercaseAscii } from '../core/byte-string.js';
import { normalizeIpv4Python } from './ipv4.js';
import { escapeMinimally, fullyDecode } from './percent.js';
import { lowercaseEscapes, onFragment, onHost, onPath, onPort, onQuery, onSegments } from './step.js';

/** The steps of the default dialect, in the order in which they run. `surtkit/lite` holds no others. */
export const pywbSteps = {
  decodeHost: onHost(fullyDecode),
  punycodeHostLeniently: onHost(hosts.punycodeLeniently),
  halveHostDots: onHost((host) => (host.includes('..') ? host.replaceAll('..', '.') : host)),
  trimHostDots: onHost((host) => hosts.trimDots(host) || undefined),
  normalizeIpv4AsPython: onHost(normalizeIpv4Python),
  lowercaseHost: onHost(lowercaseAscii),
  escapeHost: onHost(escapeMinimally),
  lowercaseHostEscapes: onHost(lowercaseEscapes),
  stripWww: onHost((host, url) => (url.scheme === 'dns' ? host : hosts.stripWww(host))),
  stripDefaultPort: onPort((port, url) => (hosts.isDefaultPort(port, url.scheme) ? undefined : port)),
  stripFragment: onFragment(() => undefined),
  decodePath: onPath(fullyDecode),
  resolveSegments: onSegments(paths.resolveSegments),
  escapePath: onPath(escapeMinimally),
  lowercasePath: onPath(lowercaseAscii),
  stripPathSessionIds: onPath(sessionIds.stripAspNetIds),
  stripTrailingSlash: onPath(paths.stripTrailingSlash),
  decodeQuery: onQuery(fullyDecode),
  escapeQuery: onQuery(escapeMinimally),
  stripQuerySessionIds: onQuery(sessionIds.stripLastSessionIds),
  lowercaseQuery: onQuery(lowercaseAscii),
  sortArgumentsByName: onQuery(queries.sortArgumentsByName),
  stripEmptyQuery: onQuery((query) => query || undefined),
};
