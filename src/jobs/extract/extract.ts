import { statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import type { WarcFields } from '../../archive/writer.js';
import type { Capture } from '../../cdx/capture.js';
import { DamageKeeper, SurtkitError } from '../../core/errors.js';
import { checkArgument, checkOptions, pickOptions, TEXT } from '../../core/options.js';
import type { Index } from '../../lookup/index.js';
import { INDEX, QUERY_OPTIONS } from '../../lookup/option-tables.js';
import type { Query } from '../../lookup/query.js';
import { checkOutput, isFile, refuseOverwriting } from '../../node/output/destination.js';
import { commitNewFile } from '../../node/output/new-file.js';
import { checkNewFolder, publishNewFolder } from '../../node/output/new-folder.js';
import { publish, type Publication } from '../../node/output/publication.js';
import { baseNameOf, isLocation } from '../../source/input.js';
import { displayName } from '../../source/location.js';
import { Extraction } from './extraction.js';
import { EXTRACT_OPTIONS, type ExtractOptions, type ExtractSummary } from './options.js';
import { bestCapturesOf, capturesOf, type UrlList } from './selection.js';
import { Spool } from './spool.js';
import { writeFolder } from './to-folder.js';
import { WarcExtractor } from './to-warc.js';

type Format = 'warc' | 'wacz' | 'text' | 'folder';

function formatOf(output: string): Format {
  if (/[/\\]$/.test(output) || statSync(output, { throwIfNoEntry: false })?.isDirectory()) return 'folder';
  if (/\.warc\.gz$/i.test(output)) return 'warc';
  if (/\.wacz$/i.test(output)) return 'wacz';
  if (/\.jsonl(?:\.gz)?$/i.test(output)) return 'text';
  throw new SurtkitError('bad-option', 'name a .warc.gz, a .wacz, a .jsonl, or a folder with a / at its end', {
    file: output,
  });
}

const REBUILT =
  'Records with a WARC-Source-URI were rebuilt from the mementos at those addresses, and are not the original records';

/** Says where a WARC's records came from. It names no local folder and no credential, since the file may be published. */
function provenanceOf(index: Index, options: ExtractOptions, query: Query): WarcFields {
  const shown = (location: string): string =>
    /^[\w+]+:\/\//.test(location) ? displayName(location) : baseNameOf(location);
  const archives = [options.archives ?? []].flat().filter(isLocation).map(String);
  // A ZipNum's `.loc` is among the files that were asked for, whether or not it exists.
  const files = index.files.filter((name) => !name.endsWith('.loc'));
  const { url = '*' } = options;
  const { match, from, to, closest, limit, filter, collapse, method } = query;
  const selection = {
    url: isLocation(url) ? url : 'a list',
    match,
    from,
    to,
    closest,
    limit,
    filter,
    collapse,
    method,
    containing: options.containing,
  };
  return {
    software: 'surtkit',
    format: 'WARC File Format 1.1',
    description: 'Records extracted from other archives',
    rebuilt: index.servers.length > 0 ? REBUILT : undefined,
    source: files.slice(0, 20).map(shown).join(', ') || undefined,
    archives: archives.map(shown).join(', ') || undefined,
    selection: JSON.stringify(selection),
  };
}

async function* only(captures: AsyncIterable<Capture>, keep: (capture: Capture) => boolean): AsyncGenerator<Capture> {
  for await (const capture of captures) if (keep(capture)) yield capture;
}

/** One extraction, from the selection to the published output. */
class ExtractJob {
  readonly #urls: UrlList;
  readonly #query: Query;

  constructor(
    private readonly index: Index,
    private readonly extraction: Extraction,
  ) {
    const { options, retriever } = extraction;
    const { url = '*', resolveRevisits } = options;
    this.#urls = isLocation(url) ? [url] : url;
    const query = pickOptions<Query>(options, QUERY_OPTIONS);
    this.#query = resolveRevisits === true ? { ...query, resolveRevisits: retriever.readReference } : query;
    if (options.url === undefined && options.match !== undefined) {
      throw new SurtkitError('bad-option', 'a match type needs a URL', { option: 'match' });
    }
  }

  get #captures(): AsyncGenerator<Capture> {
    return capturesOf(this.index, this.#urls, this.#query);
  }

  async toFolder(target: string, name: string): Promise<void> {
    const { extraction } = this;
    const captures = extraction.options.all
      ? this.#captures
      : bestCapturesOf(this.index, this.#urls, this.#query, extraction.retriever);
    await publishNewFolder(target, async (folder) => {
      await writeFolder(extraction, extraction.select(captures), folder, name);
      return extraction.summary.selected > 0;
    });
  }

  async #stageWarc(publication: Publication, target: string, isPackaged: boolean): Promise<void> {
    const { extraction } = this;
    const { options } = extraction;
    const filename = isPackaged ? 'data.warc.gz' : basename(target);
    const file = publication.create(target);
    const about = provenanceOf(this.index, options, this.#query);
    await new WarcExtractor(extraction, file).write(extraction.select(this.#captures), filename, about);
    if (!isPackaged) return publication.place(file, target);
    if (extraction.summary.selected === 0) return;
    await file.finish();
    const { stagePackage } = await import('../package/stage-package.js');
    const { signal, threads, memory, tempDir } = options;
    await stagePackage(publication, target, [{ source: file.path, filename }], { signal, threads, memory, tempDir });
  }

  async #stageText(publication: Publication, target: string): Promise<void> {
    const { extraction } = this;
    const { mayBePage, pageLines } = await import('./to-text.js');
    await publication.stage(target, pageLines(extraction, extraction.select(only(this.#captures, mayBePage))));
  }

  async toFile(target: string, format: Format): Promise<void> {
    const { extraction } = this;
    const publishing = { ...extraction.options, isContent: format !== 'text' };
    await publish(target, publishing, async (publication) => {
      if (format !== 'text') await this.#stageWarc(publication, target, format === 'wacz');
      else await this.#stageText(publication, target);
      if (extraction.summary.selected === 0) await publication.discard();
      else if (format !== 'text') commitNewFile(publication, target);
    });
  }
}

async function extractSelection(index: Index, output: string, options: ExtractOptions): Promise<ExtractSummary> {
  const format = formatOf(output);
  if (options.all && format !== 'folder') {
    throw new SurtkitError('bad-option', 'only a folder leaves captures out, so `all` is for that', { option: 'all' });
  }
  refuseOverwriting(output, index.files);
  const target = format === 'folder' ? checkNewFolder(output) : checkOutput(output, { isContent: format !== 'text' });
  if (format !== 'folder' && !isFile(target))
    throw new SurtkitError('unwritable', 'is no regular file', { file: output });

  const keeper = new DamageKeeper(options.onDamage);
  const spool = new Spool(target);
  const settings = { ...options, tempDir: options.tempDir ?? dirname(target), onDamage: keeper.report };
  const extraction = new Extraction(index, spool, settings);
  try {
    const job = new ExtractJob(index, extraction);
    await (format === 'folder' ? job.toFolder(target, output) : job.toFile(target, format));
  } catch (error) {
    if (spool.close(false))
      options.onWarning?.(`what was downloaded is kept in ${spool.path}; run this again to go on`);
    throw error;
  }
  spool.close(true);
  keeper.throwUnreported();
  return extraction.summary;
}

/**
 * Writes captures out: as a self-contained WARC (`.warc.gz`), as a WACZ (`.wacz`), as the text of pages (`.jsonl`), or
 * as files in a new folder (a path that ends in `/`). Repeating the call resumes an interrupted download. Damage is
 * reported to `onDamage`; without that, it is thrown once the rest has been written.
 *
 * @example
 * ```ts
 * await extractCaptures(index, 'site.warc.gz', { url: '*.example.com', archives: 'crawl/' });
 * ```
 */
export async function extractCaptures(
  index: Index,
  output: string,
  options: ExtractOptions = {},
): Promise<ExtractSummary> {
  checkArgument('the index', index, INDEX);
  checkArgument('the output', output, TEXT);
  checkOptions(options, EXTRACT_OPTIONS);
  if (options.containing === undefined) return extractSelection(index, output, options);
  const { keepMatches, TextSearch } = await import('../text/text-search.js');
  const search = new TextSearch(index, options.containing, { ...options, onProgress: undefined });
  const extracting = extractSelection(index, output, { ...options, stage: search.stage(keepMatches) });
  const summary = await extracting.finally(() => search.close());
  search.throwUnreported();
  return { ...summary, damaged: summary.damaged + search.unread };
}
