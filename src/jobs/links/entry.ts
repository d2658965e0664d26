// The parsers and the fetcher are loaded only when one of these is called.
import { SurtkitError } from '../../core/errors.js';
import { checkArgument, checkOptions, hasMethod, isObject, TEXT, TEXTS, type Kind } from '../../core/options.js';
import { INDEX } from '../../lookup/option-tables.js';
import type { TextInput } from '../../node/text-lines.js';
import { TEXT_INPUT } from '../option-tables.js';
import { CHECK_OPTIONS, REPAIR_OPTIONS, SAVE_OPTIONS, WATCH_OPTIONS } from './options.js';
import type {
  CheckLinksOptions,
  DatedUrl,
  LinkCheck,
  LinkList,
  RepairedDocument,
  RepairLinksOptions,
  SaveLinksOptions,
  SaveSummary,
  WatchLinksOptions,
} from './options.js';

const LINK_LIST: Kind = {
  description: 'an array or other iterable of URLs',
  accepts: (value) => hasMethod(value, Symbol.iterator) || hasMethod(value, Symbol.asyncIterator),
};

async function* datedUrlsOf(links: LinkList): AsyncGenerator<DatedUrl> {
  for await (const link of links) {
    const dated = isObject(link) && !(link instanceof URL) ? link : { url: link instanceof URL ? link.href : link };
    checkArgument('a URL', dated.url, TEXT);
    yield dated;
  }
}

/** The absolute http(s) links of Markdown, HTML, bookmark exports and plain text, or folders of those, each once and in order. */
export async function* listLinks(documents: TextInput | readonly TextInput[]): AsyncGenerator<string> {
  const inputs = [documents].flat();
  for (const input of inputs) checkArgument('a document', input, TEXT_INPUT);
  yield* (await import('./documents/document.js')).linksOf(inputs);
}

/**
 * Fetches each URL, and says what became of it, in the list's order.
 *
 * @example
 * ```ts
 * for await (const { url, state } of checkLinks(listLinks('posts/'))) console.log(state, url);
 * ```
 */
export async function* checkLinks(links: LinkList, options: CheckLinksOptions = {}): AsyncGenerator<LinkCheck> {
  checkArgument('the links', links, LINK_LIST);
  checkOptions(options, CHECK_OPTIONS);
  const idle = (['closest', 'archives', 'headers'] as const).find((name) => options[name] !== undefined);
  if (idle && !options.index) throw new SurtkitError('bad-option', `${idle} needs an index`, { option: 'index' });
  yield* (await import('./check/check.js')).check(datedUrlsOf(links), options);
}

/** Fetches each URL with its styles, images and fonts into WARCs in a collection, which is made if there is none. */
export async function saveLinks(links: LinkList, folder: string, options: SaveLinksOptions = {}): Promise<SaveSummary> {
  checkArgument('the links', links, LINK_LIST);
  checkArgument('the folder', folder, TEXT);
  checkOptions(options, SAVE_OPTIONS);
  return (await import('./save/save.js')).save(datedUrlsOf(links), folder, options);
}

/** Saves the URLs of a list file, and each that is added to it later. It resolves once `signal` is aborted. */
export async function watchLinks(queue: string, folder: string, options: WatchLinksOptions = {}): Promise<void> {
  checkArgument('the queue', queue, TEXT);
  checkArgument('the folder', folder, TEXT);
  checkOptions(options, WATCH_OPTIONS);
  await (await import('./save/watch.js')).watch(queue, folder, options);
}

/** Replaces the links that are missing or gone, in files or folders of documents, with links to their captures. */
export async function repairLinks(
  documents: string | readonly string[],
  options: RepairLinksOptions,
): Promise<RepairedDocument[]> {
  const paths = [documents].flat();
  checkArgument('the documents', paths, TEXTS);
  checkOptions(options, REPAIR_OPTIONS);
  checkArgument('index', options.index, INDEX);
  checkArgument('replayUrl', options.replayUrl, TEXT);
  return (await import('./repair.js')).repair(paths, options);
}
