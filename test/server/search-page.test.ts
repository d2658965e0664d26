import { createHash } from 'node:crypto';
import { beforeAll, describe, expect, test } from 'vitest';
import { openIndex, writeIndex } from '../../src/node.js';
import { gzipped, record } from '../support/archives.js';
import { fileWith, folderWith } from '../support/files.js';
import { indexOf, line } from '../support/indexes.js';
import { read, visit } from '../support/pages.js';
import { serving } from '../support/server.js';

const urlsOf = ({ rows }) => rows.map((row) => /\S+:\/\/\S+|dns:\S+/.exec(row)[0]);
const yearsOf = ({ rows }) => rows.map((row) => Number(row.slice(0, 4)));

describe('the search box', () => {
  const HOME = 'http://www.a.example/';
  const NEWS = 'http://a.example/news/one%20day';
  const OLD = 'http://a.example/newsletter';
  const BLOG = 'http://blog.a.example/post';
  const IDN = 'http://xn--bcher-kva.example/';
  const NESTED = 'https://archive.example/web/2001/http://a.example/';
  const index = indexOf([HOME, NEWS, OLD, BLOG, IDN, NESTED, 'dns:a.example'].map((url) => line(url)));

  test('understands what people type', async () => {
    const server = await serving(index);
    const cases = [
      [
        ['a.example', 'https://a.example', ' A.EXAMPLE/ ', 'HTTP://WWW.A.EXAMPLE', 'a. example', 'a.example/#top'],
        [HOME],
      ],
      [['<a.example>', '“a.example”', '\ufeffa.example\u00a0\r\n', 'a.exam\u200bple', 'ａ．ｅｘａｍｐｌｅ'], [HOME]],
      [
        ['*.a.example', 'HTTPS://*.A.example/', '*a.example', '*.a.example/*'],
        [HOME, NEWS, OLD, BLOG],
      ],
      [
        ['a.example/news*', 'http://here.example/web/*/a.example/news*'],
        [NEWS, OLD],
      ],
      [['a.example/*'], [HOME, NEWS, OLD]],
      [['a.example/news/one day', `http://127.0.0.1:8080/c/web/20200102030405~0123abcdid_/${NEWS}`], [NEWS]],
      [[`https://pywb.example/all/2020mp_/${OLD}`, '/web/2020/http:/a.example/newsletter', `/timegate/${OLD}`], [OLD]],
      [['Bücher.example', 'BÜCHER.example/*'], [IDN]],
      [[NESTED], [NESTED]],
      [['dns:a.example'], ['dns:a.example']],
    ];
    for (const [typings, found] of cases) {
      for (const url of typings) {
        const page = await visit(server, { url });
        expect([url, urlsOf(page), page.text.includes('widened')]).toEqual([url, found, false]);
      }
    }
    expect((await visit(server, { url: '*' })).rows).toHaveLength(7);
  });

  test('takes a wildcard together with the match of a released link', async () => {
    const page = await visit(await serving(index), { url: '*.a.example', match: 'domain' });
    expect(urlsOf(page)).toEqual([HOME, NEWS, OLD, BLOG]);
  });

  test('shows the wider answer when the narrow one is empty, and offers it when that is small', async () => {
    const server = await serving(index);
    const host = await visit(server, { url: 'blog.a.example' });
    expect(urlsOf(host)).toEqual([BLOG]);
    expect(host.text).toContain(
      'No captures of blog.a.example, so the search was widened. Captures of the site blog.a',
    );
    expect(urlsOf(await visit(server, { url: 'a.example/news' }))).toEqual([NEWS, OLD]);
    const offer = (await visit(server, { url: 'a.example' })).link('3 captures of the site a.example');
    expect(urlsOf(await visit(server, offer))).toEqual([HOME, NEWS, OLD]);
    expect((await visit(server, { url: 'b.example' })).text).toContain('No captures of b.example.');
    expect((await visit(server, { url: 'two words' })).text).toContain('not words');
  });

  test('refuses a parameter that it cannot use, and finds nothing in odd text', async () => {
    const server = await serving(index);
    for (const query of ['match=all', 'period=201413', 'skip=-1', 'cursor=!', 'pages=perhaps', 'old=x&new=2020']) {
      const page = await visit(server, `?url=a.example&${query}`);
      expect([query, page.status, page.text]).toEqual([query, 400, expect.stringContaining(query.split('=')[0])]);
    }
    for (const url of ['http://', '[', '%', '**', '*.', '""', '/', 'xn--', '\0', 'a'.repeat(20_000)])
      expect([url, (await visit(server, { url })).status]).toEqual([url, 200]);
  });
});

test('counts are true beyond the cap on answers', async () => {
  const years = Array.from({ length: 10 }, (_, i) => 2010 + i);
  const lines = years.flatMap((year) =>
    Array.from({ length: 11_000 }, (_, i) => `example,a)/${i} ${year}0101000000 {"url": "http://a.example/${i}"}`),
  );
  const page = await visit(await serving(indexOf(lines)), { url: '*.a.example' });
  expect(page.chart).toEqual(years.map((year) => `${year}: 11,000 captures`));
  expect(page.text).toMatch(/11,000 ?2019 .*Rows 1 to 50 of 110,000/);
});

describe('many results', () => {
  /** 120 in February 2014, 3 in March, 1 in 2016, and 1 from before the web. */
  const times = [
    '19700101000000',
    ...Array.from({ length: 120 }, (_, i) => `201402${10 + Math.floor(i / 10)}0${i % 10}0000`),
    ...['20140301000000', '20140302000000', '20140303000000', '20160101000000'],
  ];
  const index = indexOf(times.map((time) => line('http://a.example/', time)));
  const timesOf = ({ rows }) => rows.map((row) => row.slice(0, 19).replace(/\D/g, ''));

  test('are paged both ways, each row once', async () => {
    const server = await serving(index);
    const first = await visit(server, { url: 'a.example' });
    const second = await visit(server, first.link('Next page'));
    const third = await visit(server, second.link('Next page'));
    expect([first, second, third].flatMap(timesOf)).toEqual(times);
    expect(second.text).toContain('Rows 51 to 100 of 125');
    expect(third.text).toContain('Rows 101 to 125 of 125');
    expect([first.link('Previous page'), third.link('Next page')]).toEqual([undefined, undefined]);
    expect((await visit(server, third.link('Previous page'))).rows).toEqual(second.rows);
    expect((await visit(server, first.link('Last page'))).rows).toEqual(third.rows);
    expect((await visit(server, '?url=a.example&skip=500')).text).toContain('The results end before this page');
  });

  test('are charted with gaps, and a chosen month is marked and leads back to its year', async () => {
    const server = await serving(index);
    const all = await visit(server, { url: 'a.example' });
    expect(all.chart).toEqual(['2014: 123 captures', '2015: 0 captures', '2016: 1 capture']);
    expect(all.text).toContain('leaves out 1 capture with a faulty date');
    const march = await visit(server, '?url=a.example&match=exact&period=201403');
    expect(march.body).toMatch(/aria-label="March 2014: 3 captures" aria-current/);
    expect(march.text).toContain('Captures in March 2014 Rows 1 to 3 of 3');
    expect((await visit(server, march.link('All of 2014'))).text).toContain('Rows 1 to 50 of 123');
    expect((await visit(server, march.link('All years'))).chart).toEqual(all.chart);
  });

  test('go on from the cursor of a released link', async () => {
    await using opened = await openIndex(index);
    const results = opened.lookup('a.example', { match: 'host', from: '2014', to: '2014', limit: 50 });
    await results.toArray();
    const cursor = await results.nextCursor();
    const page = await visit(await serving(index), { url: 'a.example', match: 'host', period: '2014', cursor });
    expect(timesOf(page)).toEqual(times.slice(51, 101));
    expect(page.text).toContain('Rows 51 to 100 of 123');
  });
});

describe('narrowing', () => {
  const IMAGE = 'HTTP/1.1 200 OK\r\nContent-Type: image/png';
  const at = (year, body, options) =>
    record({ url: 'https://a.example/', date: `${year}-01-01T00:00:00Z`, body, ...options });
  function revisit(year, payload, { profile = 'identical-payload-digest', ...options } = {}) {
    const fields = {
      'WARC-Profile': `http://netpreserve.org/warc/1.1/revisits/${profile}`,
      'WARC-Payload-Digest': `sha1:${createHash('sha1').update(payload).digest('hex')}`,
    };
    return at(year, '', { type: 'revisit', http: 'HTTP/1.1 200 OK', fields, ...options });
  }
  const folder = folderWith({
    'a.warc.gz': gzipped([
      at(2001, 'first'),
      at(2002, 'moved', { url: 'http://a.example/', http: 'HTTP/1.1 301 Moved\r\nContent-Type: text/html' }),
      revisit(2003, 'first'),
      at(2004, 'second'),
      revisit(2005, '', { profile: 'server-not-modified', http: 'HTTP/1.1 304 Not Modified' }),
      at(2006, 'second'),
      revisit(2007, 'first'),
      at(2008, 'gone', { http: 'HTTP/1.1 404 Not Found\r\nContent-Type: text/html' }),
      at(2009, 'PNG', { url: 'https://a.example/i', http: IMAGE }),
      revisit(2010, 'PNG', { url: 'https://a.example/i' }),
      revisit(2011, 'lost', { url: 'https://a.example/lost' }),
    ]),
  });
  const index = `${folder}/index.cdxj`;
  beforeAll(() => writeIndex(folder, index));

  test.each([
    ['pages=1', [2001, 2003, 2004, 2005, 2006, 2007]],
    ['changed=1', [2001, 2002, 2004, 2007, 2008, 2009, 2011]],
    ['pages=1&changed=1', [2001, 2004, 2007]],
  ])('%s keeps the right rows, and counts them', async (query, years) => {
    const page = await visit(await serving(index), `?url=*.a.example&${query}`);
    expect(yearsOf(page)).toEqual(years);
    expect(page.text).toContain(`${years.length} captures, by year`);
  });

  test('a period does not make its first capture a change', async () => {
    const server = await serving(index);
    expect((await visit(server, '?url=a.example&changed=1&period=2006')).text).toContain('No captures are left');
    expect((await visit(server, '?url=a.example&period=2006')).rows[0]).toMatch(/Unchanged$/);
  });

  test('rows are in plain words', async () => {
    const { rows, text } = await visit(await serving(index), { url: '*.a.example' });
    expect(rows.map((row) => row.replace(/^.*?example\/\w* /, ''))).toEqual([
      'Page',
      'Redirect (301)',
      'Page Unchanged',
      'Page Show changes',
      'Page Unchanged',
      'Page Unchanged',
      'Page Show changes',
      'Not Found (404)',
      'Image',
      'Image',
      'Repeat of an earlier capture',
    ]);
    expect(text).not.toMatch(/\bkey\b|revisit|Size/);
  });
});

test('a saved page shows its title, as text, and is a page without a status', async () => {
  const index = indexOf([line('http://a.example/', undefined, { status: undefined, title: 'Tea & <b>cake</b>' })]);
  expect((await visit(await serving(index), '?url=a.example&pages=1')).rows[0]).toContain('Tea & <b>cake</b>');
});

describe('a comparison', () => {
  const same = Array.from({ length: 9 }, (_, i) => `<p>Paragraph ${i}`).join('');
  const version = (year, body, http) =>
    record({ url: 'http://a.example/', date: `${year}-01-01T00:00:00Z`, body, http });
  const many = (word) => Array.from({ length: 1500 }, (_, i) => `<p>${word} ${i}`).join('');
  const archive = gzipped([
    version(2001, `<title>Shop</title><p>The café opens at nine.${same}<p>Closed on Mondays.`),
    version(
      2002,
      Buffer.from(`<title>Shop</title><p>The café opens at ten.${same}<script>x</script><p>&lt;script&gt;`, 'latin1'),
      'HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=latin1',
    ),
    version(2003, `<title>Shop</title><div>The café opens at <b>nine</b>.</div>${same}<p>Closed on Mondays.`),
    version(2004, many('old')),
    version(2005, many('new')),
    version(2006, 'x'.repeat((5 << 20) + 1)),
    version(2007, 'PNG', 'HTTP/1.1 200 OK\r\nContent-Type: image/png'),
  ]);
  async function servingVersions(options) {
    const folder = folderWith({ 'a.warc.gz': archive });
    await writeIndex(folder, `${folder}/index.cdxj`);
    const server = await serving(`${folder}/index.cdxj`, options);
    return { ...server, compare: (older, newer) => visit(server, { url: 'a.example', old: older, new: newer }) };
  }

  test('marks the words that differ, in any charset, and folds the rest', async () => {
    const server = await servingVersions();
    const { body, text } = await visit(server, (await visit(server, { url: 'a.example' })).link('Show changes'));
    expect(Array.from(body.matchAll(/<(del|ins) dir="auto">(.*?)<\/\1>/g), ([, tag, marked]) => [tag, marked])).toEqual(
      [
        ['del', 'The café opens at <mark>nine</mark>.'],
        ['ins', 'The café opens at <mark>ten</mark>.'],
        ['del', 'Closed on Mondays.'],
        ['ins', '&lt;script&gt;'],
      ],
    );
    expect(text).toMatch(/2 paragraphs removed.*5 unchanged paragraphs/);
    expect((await server.compare('2001', '2003')).text).toContain('The text is the same');
  });

  test('names its limits', async () => {
    const { compare } = await servingVersions();
    expect((await compare('2004', '2005')).text).toMatch(/differ too much.*old 1499 ?new 0/);
    expect(await compare('2005', '2006')).toMatchObject({ status: 400, text: expect.stringContaining('5 MiB') });
    expect(await compare('2005', '2007')).toMatchObject({
      status: 400,
      text: expect.stringContaining('neither a page'),
    });
    expect((await compare('2005', '2008')).status).toBe(404);
  });

  test.each([
    ['block', 451],
    ['exclude', 404],
  ])('obeys a rule to %s one of the two', async (access, status) => {
    const rules = fileWith('rules.aclj', `example,a)/ - {"access": "${access}", "before": "2001"}\n`);
    const server = await servingVersions({ rules });
    const page = read(await server.get('/?url=a.example&old=2001&new=2002'));
    expect([page.status, page.body.includes('opens at')]).toEqual([status, false]);
  });
});
