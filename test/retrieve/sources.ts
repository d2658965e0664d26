import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openIndex, writeIndex } from '../../src/node.js';
import { gzipped, zip } from '../support/archives.js';
import { fileWith, folderWith } from '../support/files.js';
import { serveFolder } from '../support/http.js';

export const SOURCES = ['file', 'HTTP', 'WACZ'];

/** Indexes records, and gives the place of the index and the open index. Only the plain file is not compressed. */
export async function collectionOf(source, records, options = {}) {
  const name = source === 'file' ? 'a.warc' : 'a.warc.gz';
  const archive = source === 'file' ? Buffer.concat(records) : gzipped(records);
  const folder = folderWith({ [name]: archive });
  let location = join(folder, 'index.cdxj');
  await writeIndex(join(folder, name), location, options);
  if (source === 'HTTP') location = new URL('index.cdxj', (await serveFolder(folder)).url).href;
  if (source === 'WACZ') {
    const entries = { [`archive/${name}`]: archive, 'indexes/index.cdxj': readFileSync(location) };
    location = fileWith('a.wacz', await zip(entries));
  }
  const index = await openIndex(location);
  onTestFinished(() => index.close());
  return { location, index };
}
