import { Readable } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { readUrlList, Scope } from '../../src/node.js';
import { fileWith, linesOf, surtkit, textOf, toArray } from '../support/files.js';
import { indexOf, line } from '../support/indexes.js';

const URLS = ['https://a.com/x,y;z', 'http://b.com/é', 'c.com/page'];
const read = async (content, options = {}) => (await toArray(readUrlList(fileWith('list', content), options))).flat();

describe('a URL list gives the same URLs', () => {
  test.each([
    ['as text', textOf(URLS)],
    ['from Windows', `\ufeff${URLS.join(' \r\n\r\n')}`],
    ['from an old Mac', URLS.join('\r')],
    ['in UTF-16', Buffer.from(`\ufeff${textOf(URLS)}`, 'utf16le')],
    ['under a title and a comment', `My links, 2024\n# from the wiki\nURL\n${textOf(URLS)}`],
    ['in quotes', textOf(URLS.map((url) => `"${url}"`))],
    ['as CSV', `title,URL,seen\n${textOf(URLS.map((url) => `"two\nlines, see b.org","${url}",1`))}`],
    ['as CSV with semicolons under a title', `Export\n\nLink;Note\n${textOf(URLS.map((url) => `"${url}";x`))};\n`],
    ['with tabs and stray quotes', `title\turl\n${textOf(URLS.map((url) => `"Hello" world\t${url}`))}`],
    ['with tabs and no heading', textOf(URLS.map((url, i) => `${i}\t${url}`))],
  ])('%s', async (_, content) => {
    expect(await read(content)).toEqual(URLS);
  });

  test('in any pieces', async () => {
    const bytes = [...Buffer.from(URLS.join('\r\n'))].map((byte) => Buffer.of(byte));
    expect((await toArray(readUrlList(Readable.from(bytes)))).flat()).toEqual(URLS);
  });
});

test.each(['# Places, from a wiki', '# sites; see wiki', 'My links, 2024'])(
  '%j is no heading of a table',
  async (title) => {
    const urls = ['http://a.com/Paris,_Texas;v=1', 'http://a.com/Athens,_Georgia;v=2'];
    expect(await read(textOf([title, ...urls, 'http://b.com/']))).toEqual([...urls, 'http://b.com/']);
  },
);

test('what is ambiguous is refused with the cause', async () => {
  const two = 'from,to\nhttp://a.com/,http://b.com/\n';
  await expect(read(two)).rejects.toThrow(/several columns hold URLs \(from, to\)/);
  expect(await read(two, { column: 'To' })).toEqual(['http://b.com/']);
  await expect(read(Buffer.from(textOf(URLS), 'latin1'))).rejects.toThrow(/line 2 is not valid UTF-8/);
});

test.each([
  [
    'example.com',
    ['https://example.com', 'http://a.EXAMPLE.com:81/x', 'http://me@example.com./'],
    ['http://example-shop.com/', 'http://example.com.evil.org/', 'http://example.com@evil.org/'],
  ],
  ['www.example.com', ['http://example.com/a', 'www.example.com'], ['http://blog.example.com/']],
  ['.ac.uk', ['http://ox.ac.uk/'], ['http://ox.co.uk/']],
  ['192.0.2.1', ['http://192.0.2.1:81/'], ['http://192.0.2.10/']],
  [
    'https://example.com/docs',
    ['http://www.example.com/docs', 'example.com/docs/a', 'example.com/Docs?a'],
    ['example.com/docsy', 'example.com/', 'a.example.com/docs'],
  ],
  ['https://example.com/docs/', ['example.com/docs/', 'example.com/docs/a'], ['example.com/docsy']],
  ['http://(com,example,', ['https://a.example.com/'], ['http://examples.com/']],
  ['http://(com,example,www,)/a/', ['https://www.example.com/a/b'], ['http://example.com/a/b']],
  ['com,example)/a/', ['https://www.example.com/a/b'], ['http://example.com/b']],
  ['.рф', ['http://пример.рф/'], ['http://example.ru/']],
  ['https://*.example.com/', ['http://a.example.com/x', 'ftp://example.com/x'], ['http://example.org/']],
  ['example.com/~a', ['http://www2.example.com//%7Ea/b'], ['http://example.com/~ab']],
  ['example.com/a*', ['example.com/ab'], ['example.com/b']],
  ['example.com/?t=a*', ['example.com/?t=ab&a=1', 'www.example.com/?t=a'], ['example.com/?t=b', 'example.com']],
  ['example.com:81', ['http://example.com:81/a'], ['http://example.com/', 'http://example.com:810/']],
  ['bücher.example', ['http://xn--bcher-kva.example/'], ['http://bucher.example/']],
])('the rule %s', async (rule, inside, outside) => {
  for (const scope of [
    new Scope([rule]),
    await Scope.read(fileWith('scope', `\ufeffOur scope\r\n+${rule} # why\r\n`)),
  ]) {
    expect([...inside, ...outside].filter((url) => scope.covers(url))).toEqual(inside);
  }
});

test('a stray line among rules is an error', async () => {
  await expect(Scope.read(fileWith('scope', 'a.com\nb com\n'))).rejects.toThrow(/line 2 is not a host/);
});

test.each([
  ['*.a.com/docs', /line 1 is not a host/],
  ['http://a.com/\tprivate\nb.com', /line 1 is not a host/],
  ['url,note\nhttp://a.com/,private', /line 1 heads a table/],
])('the scope %j would be misread, and is refused', async (text, message) => {
  await expect(Scope.read(fileWith('scope', text))).rejects.toThrow(message);
});

describe('the commands', () => {
  const index = indexOf([
    line('http://a.com/old', '20100101000000'),
    line('http://a.com/new', '20200101000000', { status: '404' }),
    line('http://a.com/new', '20210101000000'),
    line('http://a.com/new', '20230101000000'),
  ]);

  test('filter-urls keeps, drops and counts', () => {
    const input = textOf([
      'http://A.com/old',
      'https://www.a.com/old/',
      'http://a.com/new',
      'http://a.com/private/1',
      'http://b.com/',
      'a.com/never',
    ]);
    const rules = ['--allow', fileWith('allow', 'a.com'), '--deny', fileWith('deny', 'a.com/private')];
    expect(
      surtkit(['filter-urls', ...rules, '--unique', '--missing-from', index, '--since', '2015'], { input }),
    ).toEqual({
      status: 0,
      stdout: 'http://A.com/old\na.com/never\n',
      stderr: 'surtkit: kept 2 of 6 URLs; 2 out of scope; 1 repeated; 1 already archived\n',
    });
  });

  test('lookup gives one row for each URL, with its earliest or closest good capture', () => {
    const rows = (...args) =>
      linesOf(
        surtkit(['lookup', index, '--one-per-url', '--replay-url', 'https://r.example/{timestamp}/{url}', ...args], {
          input: 'a.com/new\nb.com\n',
        }).stdout,
      );
    expect(rows()).toEqual([
      'url,found,timestamp,status,archivedUrl,replayUrl',
      'a.com/new,true,20210101000000,200,http://a.com/new,https://r.example/20210101000000/http://a.com/new',
      'b.com,false,,,,',
    ]);
    expect(rows('--closest', '2024', '--format', 'json').map((row) => JSON.parse(row).timestamp)).toEqual([
      '20230101000000',
      null,
    ]);
  });
});
