import { renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { writeIndex } from '../../src/node.js';
import { BackgroundCounts } from '../../src/server/pages/counting/background-counts.js';
import { gzipped, record } from '../support/archives.js';
import { cdxLine, servingCollections } from '../support/collections-server.js';
import { fileWith, folderWith, surtkit, readLines } from '../support/files.js';
import { serveFolder } from '../support/http.js';
import { indexOf, line, manyLines } from '../support/indexes.js';
import { read, visit } from '../support/pages.js';
import { serving } from '../support/server.js';

const startsOf = ({ body }) => Array.from(body.matchAll(/<bdi>(.*?)<\/bdi>/g), ([, name]) => name);

test('the front page of a Heritrix crawl shows what it holds, and real pages to start from', async () => {
  const at = (year, url, body, http) => record({ url, date: `${year}-03-04T00:00:00Z`, body, http });
  const folder = folderWith({
    'a.warc.gz': gzipped([
      record({
        url: 'dns:big.example',
        date: '2018-03-04T00:00:00Z',
        http: '',
        fields: { 'Content-Type': 'text/dns' },
      }),
      at(2018, 'http://a.example/', 'moved', 'HTTP/1.1 301 Moved\r\nContent-Type: text/html'),
      at(2018, 'http://a.example/deep/page', '<title>Deep</title>'),
      at(2018, 'http://big.example/', '<title>Old home</title>'),
      at(2020, 'http://big.example/', '<title>Tea &amp; cake</title>'),
      at(2020, 'http://big.example/a', 'PNG', 'HTTP/1.1 200 OK\r\nContent-Type: image/png'),
      at(2020, 'http://big.example/about', 'no title'),
    ]),
  });
  await writeIndex(folder, join(folder, 'index.cdxj'));
  const server = await serving(join(folder, 'index.cdxj'));
  const page = await visit(server, '/');
  expect(page.text).toMatch(/Captures 7 Addresses 6 Sites 2 .*First capture 4 Mar 2018 Latest capture 4 Mar 2020/);
  expect(page.chart).toEqual(['2018: 4 captures', '2019: 0 captures', '2020: 3 captures']);
  expect(page.text).toContain('Sites big.example 4 captures a.example 2 captures List');
  expect(startsOf(page)).toEqual(['Tea &amp; cake', 'big.example/about', 'Deep']);
  expect((await server.get(page.link('Deep').slice(server.base.length))).body).toContain('<title>Deep');
  expect((await visit(server, page.link('big.example'))).rows).toHaveLength(4);
});

test('it is counted again when the index is replaced', async () => {
  const index = indexOf([line('http://a.example/')]);
  const server = await serving(index);
  expect((await visit(server, '/')).text).toContain('Captures 1 ');
  renameSync(indexOf([line('http://b.example/'), line('http://c.example/')]), index);
  await expect.poll(async () => (await visit(server, '/')).text, { timeout: 60_000 }).toContain('Captures 2 ');
});

test('each user is shown counts and lists under their own rules, as those are now', async () => {
  const index = indexOf(
    ['open', 'secret', 'shut'].map((name, i) => line(`http://${name}.example/`, `20200${i + 1}01`)),
  );
  const rules = fileWith(
    'rules.aclj',
    `example,secret)/ - {"access": "exclude"}
     example,secret)/ - {"access": "allow", "user": "st\\u0061ff"}
     example,shut)/ - {"access": "block"}`,
  );
  const server = await serving(index, { rules, userHeader: 'x-user' });
  const staff = await visit(server, '/', { 'x-user': 'staff' });
  expect(startsOf(staff)).toEqual(['open.example/', 'secret.example/']);
  expect((await visit(server, '/?url=*', { 'x-user': 'staff' })).text).toContain('3 captures in 2020');
  for (const headers of [{}, { 'x-user': 'other' }]) {
    const page = await visit(server, '/', headers);
    expect([page.text.includes('Captures 2 '), page.body.includes('secret')]).toEqual([true, false]);
    expect((await visit(server, '/?url=*', headers)).text).toContain('2 captures in 2020');
  }
  writeFileSync(rules, 'example,open)/ - {"access": "exclude"}\n');
  expect((await server.get('/')).body).not.toContain('open.example');
  expect(startsOf(await visit(server, '/'))).toEqual(['secret.example/', 'shut.example/']);
});

test('a remote index is not downloaded until a visitor asks for that', async () => {
  const lines = manyLines(60_000);
  const { url, traffic } = await serveFolder(dirname(indexOf(lines)));
  const server = await serving(`${url}/index.cdxj`);
  expect((await visit(server, '/')).text).toContain('Count anyway');
  await expect.poll(async () => startsOf(await visit(server, '/')), { timeout: 60_000 }).toHaveLength(9);
  expect(traffic.bytes).toBeLessThan(lines.join().length / 2);
  await server.get('/?count=all');
  expect((await visit(server, '/')).text).toContain('Captures 60,000 Addresses 60,000 Sites 997');
});

test('the root lists each collection with its totals, and its count of records obeys the rules', async () => {
  const server = await servingCollections();
  await server.post('/one', [cdxLine('http://a.example/', 2001), cdxLine('http://b.example/', 2003)].join('\n'));
  await server.post('/two', cdxLine('http://c.example/', 2005));
  expect((await visit(server, '/')).text).toMatch(
    /one\W*2 captures of 2 sites\W*1 Jan 2001 to 1 Jan 2003 two\W*1 capture of 1 site\W*1 Jan 2005/,
  );
  await server.post('/two', cdxLine('http://c.example/', 2006));
  await expect.poll(async () => (await visit(server, '/two/')).text, { timeout: 60_000 }).toContain('Captures 2 ');
  writeFileSync(join(server.root, 'one/access.aclj'), 'example,b)/ - {"access": "exclude"}\n');
  expect((await visit(server, '/')).text).toMatch(/one\W*1 capture of 1 site\W*1 Jan 2001 two/);
  expect(JSON.parse((await server.get('/one/stats')).body)).toEqual({ estimatedRecordCount: 1 });
});

describe('a slow count', () => {
  /** A job whose counts end when the test says so. */
  function slowJob() {
    const runs = [];
    const count = (signal) => new Promise((resolve, reject) => runs.push({ resolve, reject, signal }));
    return { runs, job: { key: 'k', version: '1', isLasting: true, mayDownload: false, count } };
  }
  const settled = (counts, job) => expect.poll(async () => (await counts.ask(job)).activity).toBe('idle');

  test('is made once, is not waited for, and rests before a change has it made again', async () => {
    const counts = new BackgroundCounts();
    const { runs, job } = slowJob();
    for (const counted of await Promise.all([counts.ask(job), counts.ask(job)]))
      expect(counted).toMatchObject({ value: undefined, activity: 'counting' });
    runs[0].resolve(7);
    await settled(counts, job);
    expect(await counts.ask(job)).toMatchObject({ value: 7, isOutdated: false });
    expect(await counts.ask({ ...job, version: '2' })).toMatchObject({ value: 7, isOutdated: true, activity: 'idle' });
    expect(runs).toHaveLength(1);
  });

  test('is made by one of several workers', async () => {
    const news = [];
    const other = new BackgroundCounts();
    const counting = new BackgroundCounts((piece) => {
      news.push(piece);
      other.hear(JSON.parse(JSON.stringify(piece)));
    });
    const { runs, job } = slowJob();
    await counting.ask(job);
    await expect.poll(() => news.length).toBeGreaterThan(0);
    expect((await other.ask(job)).activity).toBe('counting');
    runs[0].resolve(7);
    await settled(other, job);
    expect([(await other.ask(job)).value, runs.length]).toEqual([7, 1]);
  });

  test('of a search gives way when there are too many, and a failure is told', async () => {
    const counts = new BackgroundCounts();
    const { runs, job } = slowJob();
    await Promise.all(Array.from({ length: 11 }, (_, i) => counts.ask({ ...job, key: `${i}`, isLasting: i === 0 })));
    await expect.poll(() => runs.filter(({ signal }) => signal.aborted).length, { timeout: 60_000 }).toBe(2);
    expect(runs[0].signal.aborted).toBe(false);
    for (const { reject } of runs) reject(new Error('the disk is gone'));
    await expect.poll(() => counts.ask({ ...job, key: '0' }).catch(({ message }) => message)).toBe('the disk is gone');
  });
});

test('the report shows periods without captures as gaps, and counts one in the singular', () => {
  const index = indexOf(
    ['20101130', '20110201', '20110202', '20140101'].map((day) => line(`http://${day}.example/`, day)),
  );
  function report(...options) {
    const path = join(folderWith(), 'report.html');
    surtkit(['stats', index, '-o', path, ...options]);
    return read({ body: readLines(path).join('\n') });
  }
  const byYear = report('--by', 'year,host', '--top', '1');
  expect(byYear.chart).toEqual([
    '2010: 1 capture',
    '2011: 2 captures',
    '2012: 0 captures',
    '2013: 0 captures',
    '2014: 1 capture',
  ]);
  expect(byYear.text).toContain('1 smaller group;');
  expect(report('--by', 'month').chart).toEqual([
    '2010-11: 1 capture',
    '2010-12: 0 captures',
    '2011-01: 0 captures',
    '2011-02: 2 captures',
    '2011-03 to 2013-12: 0 captures',
    '2014-01: 1 capture',
  ]);
});
