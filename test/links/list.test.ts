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

test.each([
  ['a tight table', '| a | b |\n|---|---|\n|@/1|[b](@/2)|\n|`@/code`|@/3|', [1, 2, 3]],
  ['a tag over quoted lines', '> <a\n> href="@/1">a</a>\n\n> <div>\n> <img alt=a\n> src="@/2">', [1, 2]],
  ['elements left open', 'The <code> tag.\n\n[a](@/1) <a href="@/2">b\n\n@/3', [1, 2, 3]],
  ['Markdown within an element', '<div class="note" markdown="1">\n[a](@/1)\n</div>', [1]],
  ['a listing of Jekyll', '{% highlight sh %}\ncurl @/code\n{% endhighlight %}\n@/1', [1]],
  ['a listing of Hugo', '{{< highlight sh >}}\ncurl @/code\n{{< /highlight >}}\n{{< figure src="@/1" >}}', [1]],
  ['templates', `[a](@/{{ page.url }}) <a href="@/?u={{ u }}">b</a> {% include v url='@/1'%}`, [1]],
  ['typography', '“@/1” @/2… @/3[^a] 见@/4。或@/5，', [1, 2, 3, 4, 5]],
  ['dashes within titles', '@/Michelson–Morley and @/L’été.', ['Michelson–Morley', 'L’été']],
])('a post with %s gives its links, whole and alone', async (_, post, names) => {
  expect(await listed('post.md', post.replaceAll('@', 'http://a.example'))).toEqual(urls(...names));
});

test('Markdown without a name may start with HTML', async () => {
  expect(await listed('README', `<p><img src="${urls(1)}"></p>\n\n[a](${urls(2)})`)).toEqual(urls(1, 2));
});

test.each([',', ';', '\t'])('the cells of an export end at %j', async (delimiter) => {
  const rows = [
    ['title', 'url', 'note'],
    ['a', urls(1), 1390000000],
    ['"b ""c"" d"', `"${urls('2,b;c.')}"`, `"see ${urls(3)}, too"`],
  ];
  const table = rows.map((row) => row.join(delimiter)).join('\r\n');
  for (const name of ['export.csv', 'export']) expect(await listed(name, table)).toEqual(urls(1, '2,b;c.', 3));
});

test('JSON is refused, since its escapes would give wrong URLs', async () => {
  await expect(listed('Bookmarks', '{ "url": "http://a.example/?a\\u0026b" }')).rejects.toThrow('is JSON');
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
