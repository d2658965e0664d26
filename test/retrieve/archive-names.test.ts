import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openIndex, readText, writeCaptures, writeIndex } from '../../src/node.js';
import { record, zip } from '../support/archives.js';
import { folderWith, surtkit, written } from '../support/files.js';
import { serveFolder } from '../support/http.js';

async function wacz(body, date = '2020-01-02T03:04:05Z') {
  const archive = record({ body, date });
  const lines = await written((stream) => writeIndex(folderWith({ 'data.warc': archive }), stream));
  return zip({ 'archive/data.warc': archive, 'indexes/index.cdx': lines });
}

test.each([
  ['a file', async (folder) => join(folder, 'p.wacz')],
  ['a URL', async (folder) => `${(await serveFolder(folder)).url}/p.wacz`],
  ['a File', async (folder) => new File([readFileSync(join(folder, 'p.wacz'))], 'p.wacz')],
  ['a Blob', async (folder) => new Blob([readFileSync(join(folder, 'p.wacz'))])],
])('a copy of a capture leads into its WACZ in %s', async (_, locate) => {
  const index = await openIndex(await locate(folderWith({ 'p.wacz': await wacz('inside'), 'data.warc': record() })));
  const capture = await index.lookup('example.com').first();
  expect(await readText(JSON.parse(JSON.stringify(capture)), { index })).toBe('inside');
  await index.close();
});

test('captures of two packages with one name each lead into their own', async () => {
  const index = await openIndex(
    folderWith({ 'a/p.wacz': await wacz('a'), 'b/p.wacz': await wacz('b', '2021-01-01T00:00:00Z') }),
  );
  const captures = await index.lookup('example.com').toArray();
  expect(await Promise.all(captures.map((capture) => readText(capture, { index })))).toEqual(['a', 'b']);
  await index.close();
});

test.each(['l.cdxj', 'l.cdx'])('lines that were written from a WACZ to %s still lead into it', async (name) => {
  const cwd = folderWith({ 'p.wacz': await wacz('inside') });
  surtkit(['lookup', 'p.wacz', 'example.com', '-o', name], { cwd });
  expect(surtkit(['get', name, 'example.com'], { cwd }).stdout).toBe('inside');

  const index = await openIndex(join(cwd, 'p.wacz'));
  await writeCaptures(index.scan(), join(cwd, name));
  await index.close();
  expect(surtkit(['get', name, 'example.com'], { cwd }).stdout).toBe('inside');
});

test('lines that were printed as stored lead into a WACZ that is named', async () => {
  const cwd = folderWith({ 'p.wacz': await wacz('inside') });
  const printed = folderWith({ 'l.cdxj': surtkit(['lookup', 'p.wacz', 'example.com'], { cwd }).stdout });
  expect(surtkit(['get', printed, 'example.com', '--archives', 'p.wacz'], { cwd }).stdout).toBe('inside');
});

test.each(['my site%20b.warc', 'a%20b c%20d e.warc', 'a#b c.warc', 'tab\there.warc'])(
  '%j is found through classic CDX',
  (name) => {
    const cwd = folderWith({ [name]: record() });
    surtkit(['index', name, '-o', 'i.cdx'], { cwd });
    expect(surtkit(['get', 'i.cdx', 'example.com'], { cwd }).stdout).toBe('hello');
  },
);
