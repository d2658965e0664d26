import { collectBytes, type Pieces } from '../core/bytes.js';
import { loadLate } from '../core/late-import.js';

/** JavaScript's strings cannot be much longer. */
const MAX_TEXT = 500 << 20;

/** A decoded body as text. The tables of the legacy encodings are loaded only when this is first called. */
export async function readBodyText(body: Pieces, contentType: string | undefined, name: string): Promise<string> {
  const bytes = await collectBytes(body, MAX_TEXT, name);
  const { decodeText } = await loadLate(import('./charset.js'));
  return decodeText(bytes, contentType);
}
