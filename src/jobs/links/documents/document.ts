// Reads a Markdown, HTML or text file, and finds where its links are written.
import { createReadStream, readdirSync } from 'node:fs';
import { join, sep } from 'node:path';
import { collectBytes } from '../../../core/bytes.js';
import { explainSystemError, SurtkitError } from '../../../core/errors.js';
import { asBuffer } from '../../../node/file.js';
import { statFile } from '../../../node/locations.js';
import { nameOfInput, type TextInput } from '../../../node/text-lines.js';
import { toDocumentText, type DocumentText } from './document-text.js';
import { HtmlLinkFinder } from './html-links.js';
import { unescapeUrl, type LinkSpan } from './written-link.js';

const MAX_SIZE = 256 << 20;
/** The Markdown parser needs some hundred times a document's size in memory. */
const MAX_MARKDOWN_SIZE = 8 << 20;

const MARKDOWN_NAME = /\.(?:md|markdown|mdown|mkd|mdx|qmd|rmd)$/i;
const HTML_NAME = /\.x?html?$/i;
const TEXT_NAME = /\.txt$/i;
const HTML_START = /^\s*<(?:[!?]|[a-z][a-z\d]*[\s>])/i;
const MARKDOWN_SIGN = /\]\(|^(?:```|~~~|#{1,6} |\[[^\]\n]+\]: )|`[^`\n]*:\/\//m;
/** Matches YAML or TOML between two fences at the start of a file. */
const FRONT_MATTER =
  /^\ufeff?(---|\+\+\+)[ \t]*\r?\n(?=\s*(?:#|[\w"'-]+\s*[:=]))([^]*?)\n(?:\1|\.\.\.)[ \t]*(?:\r?\n|$)/;
const DATE_FIELD = /^(?:date|pubdate|publishdate)[ \t]*[:=][ \t]*["']?([^"'#\r\n]*)/im;

export interface DocumentLink extends LinkSpan {
  readonly url: string;
}

export interface LinkedDocument extends DocumentText {
  readonly file: string;
  /** The date in its front matter, as it is written. */
  readonly date: string | undefined;
  /** Its absolute http(s) links, in order. */
  readonly links: readonly DocumentLink[];
}

function kindOf(file: string, body: string): 'markdown' | 'html' | 'text' {
  if (MARKDOWN_NAME.test(file)) return 'markdown';
  if (HTML_NAME.test(file) || HTML_START.test(body)) return 'html';
  return !TEXT_NAME.test(file) && MARKDOWN_SIGN.test(body) ? 'markdown' : 'text';
}

async function textLinks(text: string, offset: number): Promise<LinkSpan[]> {
  const { LinkifyIt } = await import('linkify-it');
  const matches = new LinkifyIt({ fuzzyLink: false, fuzzyEmail: false, urlAuth: true }).match(text) ?? [];
  return matches.map(({ index, lastIndex }) => ({ start: offset + index, end: offset + lastIndex, syntax: 'bare' }));
}

async function spansIn(file: string, body: string, offset: number): Promise<LinkSpan[]> {
  const kind = kindOf(file, body);
  if (kind === 'html') return new HtmlLinkFinder().read(body, offset);
  if (kind === 'text') return textLinks(body, offset);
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
  for (const span of await spansIn(file, text.slice(bodyStart), bodyStart)) {
    const url = unescapeUrl(charactersOf(text.slice(span.start, span.end)), span.syntax);
    if (/^https?:\/\/[^\s/]/i.test(url)) links.push({ ...span, url });
  }
  const date = DATE_FIELD.exec(frontMatter?.[2] ?? '')?.[1].trim() || undefined;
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

/** The inputs, with each folder replaced by the documents in and below it. */
export function expandFolders<Input extends TextInput>(inputs: readonly Input[]): (Input | string)[] {
  const expand = (input: Input): (Input | string)[] =>
    typeof input === 'string' && statFile(input).isDirectory() ? documentsBelow(input) : [input];
  return [...new Set(inputs.flatMap(expand))];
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
