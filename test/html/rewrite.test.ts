import fc from 'fast-check';
import { expect, test } from 'vitest';
import { asPieces, collectBytes } from '../../src/core/bytes.js';
import { fromBytes, toBytes } from '../../src/core/byte-string.js';
import { HEAD_SIZE, rewriteDocument } from '../../src/html/rewrite/document.js';

const addressOf = (url, role) => `/${role[0]}/${url}`;

async function rewritten(pieces, contentType) {
  const document = { url: 'http://a.com/d/p', contentType, addressOf, strings: { fromBytes, toBytes } };
  return Buffer.from(await collectBytes(rewriteDocument(asPieces(...pieces), document), Infinity, 'page'));
}

/** `[[before|after]]` marks an edit, and `§` stands for text in the document's encoding. */
const CSS = [
  'a{background:url( [[i.png|/s/http://a.com/d/i.png]] )}',
  '@import "[[/s.css|/s/http://a.com/s.css]]" print;',
  "@IMPORT URL('[[//b.com/(s)|/s/http://b.com/\\28 s\\29 ]]');",
  'a{b:image-set("[[\\61 .png|/s/http://a.com/d/a.png]]" 1x type("image/png"))}',
  'a::after{content:"§";b:url([[x;y|/s/http://a.com/d/x;y]])}',
  '/* url(no) § ; */a{content:"url(no);}";b:url(#id);c:url(data:a;b);d:url()}',
  '@namespace url(http://www.w3.org/1999/xhtml);',
];
const HTML = [
  '§ &amp; href="no" \r\n',
  '<A title="§" HREF=[[x?a=1&amp;b#c|"/n/http://a.com/d/x?a=1&amp;b#c"]] [[target=_blank|]]>§</A>',
  "<a href='[[ https://b.com |/n/https://b.com/]]' [[ping=/p|]]>",
  '<a href="#top"><a href=mailto:a@b.c><img src="" alt=\'<a href=no>\'>',
  '<img srcset="[[a,b.png|/r/http://a.com/d/a,b.png]] 1x,[[/c|/r/http://a.com/c]], data:a,b 3x"/>',
  '<img[[| src="/r/http://a.com/l"]] data-src=/l><img src="[[blank|/r/http://a.com/l]]" data-original=/l>',
  '<link href="[[s|/s/http://a.com/d/s]]" [[integrity="sha256-x"|]] [[crossorigin|]]>',
  '<meta [[http-equiv="Content-Security-Policy"|]] content="img-src x">',
  '<meta http-equiv=refresh content="1; URL=[[/m|/n/http://a.com/m]]">',
  '<iframe src="[[f|/f/http://a.com/d/f]]" srcdoc="&lt;a href=[[/x|&quot;/f/http://a.com/x&quot;]]>"></iframe>',
  '<form[[| action="/n/http://a.com/d/p"]]><button formaction="[[/b|/n/http://a.com/b]]"></form>',
  '<p style="color:red; background:url(&quot;[[/b|/r/http://a.com/b]]&quot;)">',
  '<!-- <a href=no> § --><script>"<a href=no>§"</script><textarea><a href=no></textarea>',
  '<noscript><img src="[[/n|/r/http://a.com/n]]"></noscript>',
  '<svg><title/><image xlink:href="[[/i|/r/http://a.com/i]]"/><g fill="url(#a)"/></svg>',
  '<an-element-with-a-name-that-is-longer-than-most-a href="[[/i|/r/http://a.com/i]]">',
  ...CSS.map((css) => `<style media=all>${css}</STYLE >`),
];
const SVG = [
  '<a href="[[/x|/n/http://a.com/x]]">§</a><![CDATA[<a href="no">]]>',
  '<style><![CDATA[@import "[[/s|/s/http://a.com/s]]";]]></style>',
  '<style>a{b:url([[/s?a&amp;b|/s/http://a.com/s?a\\26 b]])}</style>',
];
/** Each text has bytes that are invalid, or that look like a backslash, a quote or a bracket. */
const TEXTS = {
  'utf-8': '\xc3\xa9\xff',
  'windows-1252': '\xe9\x81',
  shift_jis: '\x95\x5c',
  big5: '\xb3\x5c',
  gbk: '\x81\x5c',
  'iso-2022-jp': '\x1b$B<a"\\\x1b(B',
  'utf-16le': '\u223c\ud800',
  'utf-16be': '\u3c22',
};

function encode(template, side, charset) {
  const text = template.replace(/\[\[([^|]*)\|(.*?)\]\]/g, side).replaceAll('§', () => TEXTS[charset]);
  const bytes = Buffer.from(text, charset.startsWith('utf-16') ? 'utf16le' : 'latin1');
  return charset === 'utf-16be' ? bytes.swap16() : bytes;
}

test.each([
  ['text/html', HTML],
  ['text/css', CSS],
  ['image/svg+xml', SVG],
])('%s gets the documented edits and no other, in any charset, wherever it is cut', async (type, parts) => {
  const templates = fc.array(fc.constantFrom(...parts), { maxLength: 12 }).map((chosen) => chosen.join(''));
  const sizes = fc.array(fc.integer({ min: 1, max: 50 }), { minLength: 1 });
  await fc.assert(
    fc.asyncProperty(templates, fc.constantFrom(...Object.keys(TEXTS)), sizes, async (template, charset, cuts) => {
      // The head is gathered into one piece, so the cuts come after it.
      const head = encode(' '.repeat(HEAD_SIZE), '', charset);
      const source = encode(template, '$1', charset);
      const pieces = [head];
      for (let at = 0; at < source.length; at += pieces.at(-1).length) {
        pieces.push(source.subarray(at, at + cuts[pieces.length % cuts.length]));
      }
      const output = await rewritten(pieces, `${type}; charset=${charset}`);
      expect(output.toString('latin1', head.length)).toBe(encode(template, '$2', charset).toString('latin1'));
    }),
    { numRuns: 150 },
  );
});

test('broken markup without references stays as it is', async () => {
  const scraps = fc.constantFrom(
    ...'< > </ <a <style> </style> <!-- --> <script> = " \' / & \xff \0 b ; ('.split(' '),
    ' ',
  );
  await fc.assert(
    fc.asyncProperty(fc.array(scraps, { maxLength: 40, size: 'max' }), async (parts) => {
      const pieces = [' '.repeat(HEAD_SIZE), ...parts].map((part) => Buffer.from(part, 'latin1'));
      expect((await rewritten(pieces, 'text/html')).toString('latin1', HEAD_SIZE)).toBe(parts.join(''));
    }),
  );
});

test("the first <base> counts, and a query is in the page's own encoding", async () => {
  const page = '<meta charset=latin1><base href="//b.com/x/"><base href="/y/"><a href="\xe9?\xe9">';
  expect(String(await rewritten([Buffer.from(page, 'latin1')], 'text/html'))).toBe(
    '<meta charset=latin1><base href="/n/http://b.com/x/"><base href="/n/http://b.com/y/"><a href="/n/http://b.com/x/%C3%A9?%E9">',
  );
});
