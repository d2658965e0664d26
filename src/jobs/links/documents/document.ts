// Reads a Markdown, HTML or text file, and finds where its links are written.
import { createReadStream, readdirSync, realpathSync } from 'node:fs';
import { basename, join, sep } from 'node:path';
import { collectBytes } from '../../../core/bytes.js';
import { explainSystemError, SurtkitError } from '../../../core/errors.js';
import { asBuffer } from '../../../node/file.js';
import { statFile } from '../../../node/locations.js';
import { nameOfInput, type TextInput } from '../../../node/text-lines.js';
import { toDocumentText, type DocumentText } from './document-text.js';
import { HtmlLinkFinder } from './html-links.js';
import { blanked, unescapeUrl, type LinkSpan } from './written-link.js';

const MAX_SIZE = 256 << 20;
/** The Markdown parser needs some hundred times a document's size in memory. */
const MAX_MARKDOWN_SIZE = 8 << 20;

const MARKDOWN_NAME = /\.(?:md|markdown|mdown|mkd|mdx|qmd|rmd)$/i;
const HTML_NAME = /\.x?html?$/i;
const TEXT_NAME = /\.txt$/i;
const TABLE_NAME = /\.[ct]sv$/i;
const TABLE_START = /^(?=.*[,;\t])(?:.*[,;\t])?"?(?:url|uri|link|href)"?(?:[,;\t\r\n])/i;
const JSON_START = /^\s*(?:\[\s*)?\{\s*"/;
const WHOLE_PAGE_START = /^\s*<(?:!doctype|\?xml|html|head|meta)\b/i;
const MARKDOWN_LINK = /\]\(<?https?:/;
const HTML_START = /^\s*<(?:[!?]|[a-z][a-z\d]*[\s>])/i;
const MARKDOWN_SIGN = /\]\(|^(?:```|~~~|#{1,6} |\[[^\]\n]+\]: )|`[^`\n]*:\/\//m;
/** Matches YAML or TOML between two fences at the start of a file. */
const FRONT_MATTER =
  /^\ufeff?(---|\+\+\+)[ \t]*\r?\n(?=\s*(?:#|[\w"'-]+\s*[:=]))([^]*?)\n(?:\1|\.\.\.)[ \t]*(?:\r?\n|$)/;
const DATE_FIELD = /^(?:date|pubdate|publishdate)[ \t]*[:=][ \t]*["']?([^"'#\r\n]*)/im;
/** Jekyll and Hugo take a post's date from its name, if the front matter has none. */
const DATED_NAME = /^(?:19|20)\d\d-\d\d-\d\d(?=-)/;
/** Matches a listing or a comment in the templates of Jekyll or Hugo. */
const TEMPLATE_CODE = /^[ \t>]*\{(?:%-?|\{[<%]) *(highlight|codeblock|comment)\b[^]*?\{(?:%-? *end|\{[<%] *\/ *)\1\b/gm;
/** A URL with this in it is known only once the site is built. */
const PLACEHOLDER = /\{[{%]/;

export interface DocumentLink extends LinkSpan {
  readonly url: string;
}

export interface LinkedDocument extends DocumentText {
  readonly file: string;
  /** The date in its front matter or its name, as it is written. */
  readonly date: string | undefined;
  /** Its absolute http(s) links, in order. */
  readonly links: readonly DocumentLink[];
}

function kindOf(file: string, body: string): 'markdown' | 'html' | 'table' | 'json' | 'text' {
  if (MARKDOWN_NAME.test(file)) return 'markdown';
  if (HTML_NAME.test(file) || WHOLE_PAGE_START.test(body)) return 'html';
  if (TABLE_NAME.test(file) || TABLE_START.test(body.slice(0, 1000))) return 'table';
  if (JSON_START.test(body) && !TEXT_NAME.test(file)) return 'json';
  if (HTML_START.test(body)) return MARKDOWN_LINK.test(body) ? 'markdown' : 'html';
  return !TEXT_NAME.test(file) && MARKDOWN_SIGN.test(body) ? 'markdown' : 'text';
}

async function spansIn(file: string, body: string, offset: number): Promise<LinkSpan[]> {
  const kind = kindOf(file, body);
  if (kind === 'html') return new HtmlLinkFinder().read(body, offset);
  if (kind === 'json') {
    throw new SurtkitError('unsupported', 'is JSON; export it as HTML or CSV', { file });
  }
  if (kind !== 'markdown') {
    const { tableLinks, textLinks } = await import('./text-links.js');
    return kind === 'table' ? tableLinks(body, offset) : textLinks(body, offset);
  }
  if (body.length > MAX_MARKDOWN_SIZE) {
    throw new SurtkitError('too-large', 'is above the limit of 8 MiB for Markdown; split it', { file });
  }
  const { markdownLinks } = await import('./markdown-links.js');
  return markdownLinks(body, offset);
}

async function readBytes(input: TextInput, file: string): Promise<Buffer> {
  try {
    return asBuffer(await collectBytes(typeof input === 'string' ? createReadStream(input) : input, MAX_SIZE, file));
  } catch (error) {
    throw explainSystemError(error, 'unreadable', file);
  }
}

export async function readDocument(input: TextInput): Promise<LinkedDocument> {
  const file = nameOfInput(input);
  const content = toDocumentText(await readBytes(input, file));
  const { text, charactersOf } = content;
  if (text.includes('\0') || text.startsWith('%PDF-')) {
    throw new SurtkitError('unsupported', 'is not Markdown, HTML or plain text; export it as one of those', { file });
  }
  const frontMatter = FRONT_MATTER.exec(text);
  const bodyStart = frontMatter?.[0].length ?? Number(text.startsWith('\ufeff'));
  const links: DocumentLink[] = [];
  const body = text.slice(bodyStart).replace(TEMPLATE_CODE, blanked);
  for (const span of await spansIn(file, body, bodyStart)) {
    const url = unescapeUrl(charactersOf(text.slice(span.start, span.end)), span.syntax);
    if (/^https?:\/\/[^\s/]/i.test(url) && !PLACEHOLDER.test(url)) links.push({ ...span, url });
  }
  const date = DATE_FIELD.exec(frontMatter?.[2] ?? '')?.[1].trim() || DATED_NAME.exec(basename(file))?.[0];
  return { ...content, file, date, links };
}

function documentsBelow(folder: string): string[] {
  const isDocument = (path: string): boolean => [MARKDOWN_NAME, HTML_NAME, TEXT_NAME].some((name) => name.test(path));
  const isPrivate = (name: string): boolean => name.startsWith('.') || name === 'node_modules';
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort();
  const paths = names.filter((path) => isDocument(path) && !path.split(sep).some(isPrivate));
  if (paths.length === 0) throw new SurtkitError('not-found', 'holds no Markdown, HTML or text file', { file: folder });
  return paths.map((path) => join(folder, path)).filter((path) => statFile(path).isFile());
}

/** The inputs, with each folder replaced by the documents in and below it. A file with two names counts once. */
export function expandFolders<Input extends TextInput>(inputs: readonly Input[]): (Input | string)[] {
  const expand = (input: Input): (Input | string)[] =>
    typeof input === 'string' && statFile(input).isDirectory() ? documentsBelow(input) : [input];
  const byIdentity = new Map<Input | string, Input | string>();
  for (const input of inputs.flatMap(expand)) {
    const identity = typeof input === 'string' && statFile(input).isFile() ? realpathSync(input) : input;
    if (!byIdentity.has(identity)) byIdentity.set(identity, input);
  }
  return [...byIdentity.values()];
}

export async function* linksOf(inputs: readonly TextInput[]): AsyncGenerator<string> {
  const seen = new Set<string>();
  for (const input of expandFolders(inputs)) {
    for (const { url } of (await readDocument(input)).links) {
      if (seen.has(url)) continue;
      // A slice would keep its whole document in memory.
      seen.add(structuredClone(url));
      yield url;
    }
  }
}
