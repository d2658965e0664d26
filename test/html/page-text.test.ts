import { expect, test } from 'vitest';
import { pageTextOf, titleOf } from '../../src/html/page-text.js';

test.each([
  ['<p>One</p><p>two<br>three</p>', 'One\ntwo\nthree'],
  ['cut <scr', 'cut'],
  ['un<b>believ</b><SPAN>able</SPAN>', 'unbelievable'],
  ['  a \r\n\t b&nbsp; c ', 'a b c'],
  ['caf&eacute; &amp; &#x1F600; &copy 1 < 2', 'café & 😀 © 1 < 2'],
  ['a<script>if (1 < 2) write("<p>x</p>")</script><style>p {}</style><!-- <p>x -->b', 'ab'],
  ['a<template><template>x</template><p>y</p></template>b', 'ab'],
  ['a<svg><title>x</title><style/><desc>y</desc><text>b</text></svg>c', 'a b c'],
  ['a<svg/><script>"<p>x"</script>b', 'a b'],
  ['<table><tr><td>a<td>b<tr><th>c</table>', 'a b\nc'],
  ['<pre>a  b\nc</pre>d\ne', 'a b\nc\nd e'],
  ['a<iframe><p>x</p></iframe><a href="cut', 'a'],
  ['a</b ', 'a'],
])('the text of %j', (html, text) => {
  expect(pageTextOf(html).text).toBe(text);
});

test.each([
  ['<TITLE>\n A &amp; <b> </TITLE><title>second</title>', 'A & <b>'],
  ['<!-- <title>x</title> --><script>"<title>y</title>"</script><title>A</title>', 'A'],
  ['<svg><title>icon</title></svg><title>A</title>', 'A'],
  ['<svg><title>icon</title></svg>', ''],
])('the title of %j', (html, title) => {
  expect(pageTextOf(html)).toEqual({ title, text: '' });
  expect(titleOf(html)).toBe(title);
});

test('deep nesting with end tags that match nothing', () => {
  expect(pageTextOf(`${'<div><i>'.repeat(200_000)}a${'</b>'.repeat(200_000)}`).text).toBe('a');
});
