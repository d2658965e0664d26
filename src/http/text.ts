import { collectBytes, type Pieces } from '../core/bytes.js';
import { loadLate } from '../core/late-import.js';

/** The largest body that is read as text, since a JavaScript string cannot be much longer. */
const MAX_TEXT = 500 << 20;

/** Reads a body and decodes its charset. The tables of the legacy encodings are loaded only on the first call. */
export async function readBodyText(body: Pieces, contentType: string | undefined, name: string): Promise<string> {
  const bytes = await collectBytes(body, MAX_TEXT, name);
  const { decodeText } = await loadLate(import('./charset.js'));
  return decodeText(bytes, contentType);
}
