import { relative, sep } from 'node:path';
import { SurtkitError } from '../../core/errors.js';
import { mapInOrder } from '../../core/in-order.js';
import { toDigits } from '../../lookup/query.js';
import { checkOutput } from '../../node/output/destination.js';
import { publish } from '../../node/output/publication.js';
import { replayUrls } from '../../retrieve/replay-urls.js';
import { ArchivedPages } from './archived-pages.js';
import { diffByLine } from './diff.js';
import { expandFolders, readDocument, type DocumentLink, type LinkedDocument } from './documents/document.js';
import { escapeUrl } from './documents/written-link.js';
import { Fetcher, LOOK_AHEAD } from './fetching/fetcher.js';
import type { DeadLink, RepairedDocument, RepairLinksOptions } from './options.js';
import { timestampOfWritten } from './written-date.js';

/** A document's new text, and the text that it was made from. */
interface Revision extends RepairedDocument {
  readonly before: string;
  readonly after: Uint8Array | undefined;
}

const withoutFragment = (url: string): string => url.split('#', 1)[0];

/** Those of some URLs that are missing or gone. It throws if no host answers at all. */
async function findDead(urls: ReadonlySet<string>, options: RepairLinksOptions): Promise<Set<string>> {
  const fetcher = new Fetcher(options);
  const visits = mapInOrder(urls, LOOK_AHEAD, async (url) => ({ url, ...(await fetcher.visit(url)) }));
  const dead = new Set<string>();
  let isAllPrivate = true;
  try {
    for await (const { url, state, reason, isPrivate = false } of visits) {
      isAllPrivate &&= isPrivate;
      if (state === 'missing' || state === 'gone') dead.add(url);
      if (state === 'error') options.onWarning?.(`${url} may be alive, and is left as it is: ${reason}`);
    }
  } finally {
    await fetcher.close();
  }
  if (fetcher.hasHeardAnswer || urls.size === 0) return dead;
  if (isAllPrivate) {
    throw new SurtkitError('blocked', 'every link is private, so none was checked', { option: 'allowPrivate' });
  }
  throw new SurtkitError('unreadable', 'no host at all answers, so the network is at fault; nothing was changed');
}

/** It is in the file's own encoding, so that `patch` can apply it, except for UTF-16, which is shown as UTF-8. */
function diffOf({ file, text, encode }: LinkedDocument, repaired: string): Uint8Array {
  const path = relative('.', file).replaceAll(sep, '/');
  const isUtf16 = encode('a').length > 1;
  const bytesOf = (whole: string): string => (isUtf16 ? Buffer.from(whole) : encode(whole)).toString('latin1');
  return Buffer.from(diffByLine(path, bytesOf(text), bytesOf(repaired)), 'latin1');
}

class Reviser {
  readonly #pages: ArchivedPages;
  readonly #replayUrl: ReturnType<typeof replayUrls>;
  readonly #closest: string | undefined;

  constructor(private readonly options: RepairLinksOptions) {
    this.#pages = new ArchivedPages(options.index, options);
    this.#replayUrl = replayUrls(options.replayUrl);
    this.#closest = toDigits('closest', options.closest);
  }

  /** A link that leads into the archive has been repaired before, and the archive may just not be running. */
  isRepaired(url: string): boolean {
    const start = this.options.replayUrl.split('{', 1)[0];
    return (
      url.startsWith(start) && /^https?:\/\/[^/]+\/./.test(url) && /https?(?::|%3a)/i.test(url.slice(start.length))
    );
  }

  async #replacementOf({ url, addedAt }: DocumentLink, { file, date }: LinkedDocument): Promise<string | undefined> {
    const closest = this.#closest ?? addedAt ?? (date && timestampOfWritten(date, file, 'its front matter'));
    const capture = await this.#pages.find(withoutFragment(url), { closest });
    const access =
      capture && (await this.options.index.guard?.judge())?.decide(capture.url, capture.urlkey, capture.timestamp);
    if (!capture || access === 'block') return undefined;
    const fragment = url.slice(withoutFragment(url).length);
    return this.#replayUrl({ ...capture, url: withoutFragment(capture.url) + fragment });
  }

  async revise(document: LinkedDocument, dead: ReadonlySet<string>): Promise<Revision> {
    const { file, text } = document;
    const links: DeadLink[] = [];
    let repaired = '';
    let copied = 0;
    let line = 1;
    for (const link of document.links.filter(({ url }) => dead.has(withoutFragment(url)))) {
      const replacement = await this.#replacementOf(link, document);
      const kept = text.slice(copied, link.start);
      const written = text.slice(link.start, link.end);
      line += kept.split('\n').length - 1;
      links.push({ url: link.url, line, replacement });
      // An attribute may hold line ends, which mean nothing there. They stay, so that each line keeps its number.
      const lineEnds = written.match(/\r?\n/g) ?? [];
      repaired +=
        kept + (replacement === undefined ? written : escapeUrl(replacement, link.syntax) + lineEnds.join(''));
      line += lineEnds.length;
      copied = link.end;
    }
    repaired += text.slice(copied);
    if (repaired === text) return { file, links, diff: new Uint8Array(), before: text, after: undefined };
    return { file, links, diff: diffOf(document, repaired), before: text, after: document.encode(repaired) };
  }
}

function write({ file, before, after }: Revision): Promise<void> {
  return publish(file, {}, async (publication) => {
    if ((await readDocument(file)).text !== before) {
      throw new SurtkitError('changed', 'was edited while its links were looked up; run this again', { file });
    }
    await publication.stage(file, [after!]);
  });
}

/** Documents are read again once their links have been checked, which may take long, so that no edit is lost. */
export async function repair(paths: readonly string[], options: RepairLinksOptions): Promise<RepairedDocument[]> {
  const reviser = new Reviser(options);
  const urlsByFile = new Map<string, string[]>();
  for (const file of expandFolders(paths)) {
    const urls = (await readDocument(file)).links.map(({ url }) => url).filter((url) => !reviser.isRepaired(url));
    urlsByFile.set(file, structuredClone(urls.map(withoutFragment)));
  }
  const dead = await findDead(new Set([...urlsByFile.values()].flat()), options);
  const revisions: Revision[] = [];
  for (const [file, urls] of urlsByFile) {
    if (urls.some((url) => dead.has(url))) revisions.push(await reviser.revise(await readDocument(file), dead));
  }
  const changed = options.write ? revisions.filter(({ after }) => after) : [];
  for (const { file } of changed) checkOutput(file);
  for (const revision of changed) await write(revision);
  return revisions.map(({ file, links, diff }) => ({ file, links, diff }));
}
