/**
 * Tools to test a URL canonicalizer of your own. They need `fast-check`.
 *
 * @packageDocumentation
 */
export { checkCommand } from './node/check-command.js';
export { messyUrls, realisticUrls } from './testing/arbitraries.js';
export { laws, type Law } from './testing/laws.js';
export { checkFunction, type CheckOptions, type CheckResult, type CounterExample } from './testing/runner.js';
