// The flags that the `links` commands share.
import { InvalidArgumentError, type Command } from 'commander';
import { IS_PRIVATE, type CheckLinksOptions, type FetchingOptions } from '../jobs/links/options.js';
import { byteSize, headerOption, pick, repeatable, wholeNumber } from './options.js';
import { addAccessOptions, addArchivesOption, withIndex, type QueryFlags } from './query-options.js';
import { say } from './terminal.js';

export type FetchingFlags = Omit<FetchingOptions, 'signal' | 'onWarning'>;

export interface LinkIndexFlags extends Pick<
  QueryFlags,
  'also' | 'archives' | 'closest' | 'headers' | 'rules' | 'user'
> {
  readonly index?: string;
}

/** These say which captures are meant. */
export const INDEX_FLAGS = ['also', 'archives', 'closest', 'header', 'rules', 'user'];

/** Reads a number of seconds as milliseconds. */
export function seconds(text: string): number {
  if (/^(?:\d{1,7}(?:\.\d+)?|\.\d+)$/.test(text)) return Math.round(1000 * Number(text));
  throw new InvalidArgumentError('It must be a number such as 2 or 0.5.');
}

export const addFetchingOptions = (command: Command): Command =>
  command
    .option('--allow-private', 'also reach loopback, private and link-local addresses')
    .option('--concurrency <n>', 'how many hosts to ask at once (default: 8)', wholeNumber)
    .option('--pause <seconds>', 'wait so long between two requests to a host (default: 1)', seconds)
    .option('--retries <n>', 'how often to try a failed request again (default: 2)', wholeNumber)
    .option('--timeout <seconds>', 'give a request up after this long without a byte (default: 30)', seconds)
    .option('--max-time <seconds>', 'read a response for at most so long (default: 120)', seconds)
    .option('--max-size <size>', 'read at most so much of a response (default: 100 MB)', byteSize);

/** Says what went wrong with a link, and names the flag if one would help. */
export function sayOfLink(message: string): void {
  say(message.endsWith(IS_PRIVATE) ? `${message} (see --allow-private)` : message);
}

export const fetchingOptionsOf = (flags: FetchingFlags): FetchingOptions => ({
  ...pick(flags, 'allowPrivate', 'concurrency', 'pause', 'retries', 'timeout', 'maxTime', 'maxSize'),
  onWarning: sayOfLink,
});

export function addIndexOptions(command: Command): Command {
  command
    .option('--also <index>', 'search this index too; may be repeated', repeatable)
    .option('--closest <time>', "take the capture nearest to this, whatever a link's date")
    .addOption(headerOption('send this to the index and its archives, and never to a link; repeatable'));
  return addAccessOptions(addArchivesOption(command, 'read records from here'), 'obey');
}

/** Gives `work` the library's options, with the index open if one is named. */
export function withLinkIndex(
  flags: FetchingFlags & LinkIndexFlags,
  work: (options: CheckLinksOptions) => Promise<void>,
): Promise<void> {
  const options = { ...fetchingOptionsOf(flags), ...pick(flags, 'archives', 'closest', 'headers') };
  return flags.index === undefined
    ? work(options)
    : withIndex(flags.index, flags, (index) => work({ ...options, index }));
}
