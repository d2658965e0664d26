import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { record } from '../support/archives.js';
import { folderWith, surtkit } from '../support/files.js';
import { serveFolder } from '../support/http.js';
import { indexOf, line } from '../support/indexes.js';
import { serving } from '../support/server.js';

const WARC = record();
const PAGE = '/web/20200102030405id_/http://example.com/';
const index = () =>
  indexOf([
    line('http://example.com/', undefined, {
      filename: 'é.warc',
      offset: '0',
      length: String(WARC.length),
      digest: undefined,
    }),
  ]);
const PLAIN = 'z.warc\t/nowhere\né.warc\tstore/kept.warc\na.warc\t/nowhere\n';

test.each([
  ['out of order', 'paths.txt', PLAIN],
  ['under any name', 'paths', `# Our archives\n${PLAIN}`],
  ['with CRLF, a BOM and blank rows', 'paths.txt', '\ufeffé.warc\tstore/kept.warc \r\n\r\n\t\r\n'],
  ['as UTF-16 with quotes', 'paths', Buffer.from('\ufeff"é.warc"\t"store/kept.warc"\r\n', 'utf16le')],
  ['with several locations', 'paths.tsv', 'é.warc\t/nowhere\né.warc\t/gone\tstore/kept.warc'],
])('a path index is read %s', async (_, name, content) => {
  const folder = folderWith({ [name]: content, 'store/kept.warc': WARC });
  const server = await serving(index(), { archives: join(folder, name) });
  expect((await server.get(PAGE)).body).toBe('hello');
});

test('a path index may be remote, lead to URLs, and change', async () => {
  const folder = folderWith({ 'paths.txt': PLAIN, 'store/kept.warc': WARC, 'local.txt': '' });
  const { url } = await serveFolder(folder);
  expect((await (await serving(index(), { archives: `${url}/paths.txt` })).get(PAGE)).body).toBe('hello');
  for (const location of [`${url}/store/kept.warc`, pathToFileURL(join(folder, 'store/kept.warc'))]) {
    writeFileSync(join(folder, 'local.txt'), '');
    const server = await serving(index(), { archives: join(folder, 'local.txt') });
    expect((await server.get(PAGE)).status).toBe(500);
    writeFileSync(join(folder, 'local.txt'), `é.warc\t${location}\n`);
    expect((await server.get(PAGE)).body).toBe('hello');
  }
});

test('a line without a tab is named', () => {
  const paths = join(folderWith({ 'paths.txt': 'a.warc\t/a\né.warc,/b\n' }), 'paths.txt');
  const { status, stderr } = surtkit(['get', index(), 'example.com', '--archives', paths]);
  expect([status, stderr]).toEqual([2, expect.stringMatching(/paths\.txt.*line 2 .* a tab/)]);
});
