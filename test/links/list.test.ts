import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readDocument } from '../../src/jobs/links/documents/document.js';
import { escapeUrl } from '../../src/jobs/links/documents/written-link.js';
import { listLinks } from '../../src/node.js';
import { fileWith, folderWith, runs, surtkit, toArray } from '../support/files.js';

const listed = (name, content) => toArray(listLinks(fileWith(name, content)));
const urls = (...names) => names.map((name) => `http://a.example/${name}`);

const MARKDOWN = `---
canonical: http://a.example/front
---
See [one](http://a.example/1 "title"), <http://a.example/2> and http://a.example/3.
![four](<http://a.example/4>) [again](http://a.example/1) [near](/relative) <mailto:a@a.example>
[http://a.example/label](http://a.example/5_\\(x\\)?a=1&amp;b) and [six][6][^note]

\`http://a.example/span\` <code>http://a.example/element</code> <!-- http://a.example/comment -->

    http://a.example/indented

\`\`\`
[fenced](http://a.example/fenced)
\`\`\`

[6]: http://a.example/6
[^note]: http://a.example/7

> <a href="http://a.example/8">http://a.example/text</a>
`;

test.each([
  ['as it is', (text) => text],
  ['with CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['with a byte order mark', (text) => `\ufeff${text}`],
  ['in UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['in UTF-16BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
  ['in Latin-1', (text) => Buffer.from(`${text}caf\xe9\n`, 'latin1')],
])('Markdown %s gives each link once and in order, and none in code', async (_, save) => {
  expect(await listed('post.md', save(MARKDOWN))).toEqual(urls(1, 2, 3, 4, '5_(x)?a=1&b', 6, 7, 8));
});

test('HTML gives what is linked or embedded, and nothing from code, scripts or metadata', async () => {
  const page = `<html xmlns="http://a.example/ns"><link rel=stylesheet href="http://a.example/css">
    <A HREF=' http://a.example/1?a&amp;b '>http://a.example/text</A><img src=http://a.example/2>
    <code><a href="http://a.example/code"></a></code><script>'<a href="http://a.example/script">'</script>
    <!-- <a href="http://a.example/comment"> --><textarea><a href="http://a.example/typed"></textarea>
    <DT><A HREF="http://a.example/3" ADD_DATE="1390000000" ICON_URI="http://a.example/icon">`;
  expect(await listed('page.html', page)).toEqual(urls('1?a&b', 2, 3));
  expect(await listed('export', page)).toEqual(urls('1?a&b', 2, 3));
});

test('plain text leaves the punctuation of its sentences out', async () => {
  const text =
    'At http://a.example/1, (http://a.example/2_(b)) or "http://a.example/3".\n    http://a.example/4 a.example';
  expect(await listed('notes.txt', text)).toEqual(urls(1, '2_(b)', 3, 4));
});

test('a URL in a legacy encoding is read in that encoding', async () => {
  const page = Buffer.from('<meta charset=koi8-r><a href="http://a.example/\xc4\xc1">', 'latin1');
  expect(await listed('page.html', page)).toEqual(urls('да'));
});

test('any URL that is written into a document is read back as the same URL', async () => {
  const pieces = fc.constantFrom(...`a / ( ) [ ] & &amp; &copy; ' " < > \\ \` | . ? _ * é %20 #`.split(' '), ' ');
  const places = fc.constantFrom(
    ['a.md', 'destination', (url) => `[a](${url} "b")`],
    ['a.html', 'attribute', (url) => `<a href='${url}'>`],
    ['a.html', 'attribute', (url) => `<a href="${url}">`],
    ['a.md', 'bare', (url) => `<${url}>`],
  );
  const property = fc.asyncProperty(fc.array(pieces), places, async (parts, [name, syntax, place]) => {
    const url = `http://a.example/${parts.join('')}`;
    const { links } = await readDocument(fileWith(name, place(escapeUrl(url, syntax))));
    expect(links.map((link) => decodeURIComponent(link.url))).toEqual([decodeURIComponent(url)]);
  });
  await fc.assert(property, runs(150));
});

test('the command takes folders and stdin, and refuses what is no text', () => {
  const files = { 'b/c.md': '<http://a.example/2>', 'a.txt': urls(1)[0], '.git/d.md': urls(3)[0], 'e.pdf': '%PDF-1.7' };
  const cwd = folderWith(files);
  expect(surtkit(['links', 'list', '.'], { cwd })).toMatchObject({ status: 0, stdout: `${urls(1, 2).join('\n')}\n` });
  expect(surtkit(['links', 'list'], { input: '`http://a.example/0` [a](http://a.example/1)' }).stdout).toBe(
    `${urls(1)}\n`,
  );
  expect(surtkit(['links', 'list'], { input: 'nothing' }).status).toBe(1);
  expect(surtkit(['links', 'list', join(cwd, 'e.pdf')])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('e.pdf'),
  });
});

test.each([MARKDOWN, '<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<DT><A HREF="http://a.example/">a</A>\n'])(
  'filter-urls points to it when it is given a document',
  (input) => {
    expect(surtkit(['filter-urls'], { input })).toEqual({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining('links list'),
    });
  },
);
