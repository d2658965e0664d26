import { peekPieces, type Pieces } from '../../core/bytes.js';
import { encodingOf } from '../../http/charset.js';
import { CssRewriter } from './css.js';
import { Links, type Addresser } from './links.js';
import { MarkupRewriter } from './markup.js';
import { unitCodec, type ByteStrings } from './units.js';

/** An archived document, and how to map its URLs to addresses in the archive. */
export interface ArchivedDocument {
  readonly url: string;
  readonly contentType: string;
  readonly addressOf: Addresser;
  readonly holds?: (url: string) => boolean;
  /** Whether a browser saved the page after its scripts had run, so that lazy images already have their real `src`. */
  readonly isSaved?: boolean;
  readonly strings: ByteStrings;
}

type Syntax = 'html' | 'xml' | 'css';

/** How much of a document is searched for its encoding, its title and a refresh. */
export const HEAD_SIZE = 64 << 10;
/** Documents are rewritten in steps of this size, since short strings are collected early and keep the heap small. */
const STEP = 32 << 10;
const SYNTAXES = new Map<string, Syntax>([
  ['text/html', 'html'],
  ['application/xhtml+xml', 'xml'],
  ['image/svg+xml', 'xml'],
  ['text/css', 'css'],
]);

/** The syntax of a media type, if it is one that is rewritten. */
export const syntaxOf = (contentType: string): Syntax | undefined =>
  SYNTAXES.get(contentType.split(/[;,]/, 1)[0].trim().toLowerCase());

/** Rewrites the URLs of a decoded body to point into the archive, and keeps its character encoding. */
export async function* rewriteDocument(body: Pieces, document: ArchivedDocument): AsyncGenerator<Uint8Array, void> {
  const { url, contentType, addressOf, holds, isSaved, strings } = document;
  const { start, pieces } = await peekPieces(body, HEAD_SIZE);
  const encoding = encodingOf(start.subarray(0, HEAD_SIZE), contentType);
  const codec = unitCodec(encoding, strings);
  const textOf = (units: string): string => codec.textOf(units);
  const syntax = syntaxOf(contentType);
  const links = new Links(url, syntax === 'css' ? 'utf-8' : encoding, addressOf, holds);
  const rewriter =
    syntax === 'css'
      ? new CssRewriter((reference) => links.rewrite(reference, 'style'), textOf)
      : new MarkupRewriter({ url, links, isXml: syntax === 'xml', isSaved, textOf });
  for await (const piece of pieces) {
    for (let at = 0; at < piece.length; at += STEP) {
      yield codec.write(rewriter.write(codec.read(piece.subarray(at, at + STEP))));
    }
  }
  yield codec.write(rewriter.end());
  yield codec.rest;
}
