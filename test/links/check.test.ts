import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { likenessOf } from '../../src/jobs/links/check/similarity.js';
import { checkLinks, openIndex, writeIndex } from '../../src/node.js';
import { gzipped, record } from '../support/archives.js';
import { folderWith, linesOf, start, surtkit, toArray } from '../support/files.js';
import { serveFolder } from '../support/http.js';
import { answer, closedOrigin, essay, HASTY, HASTY_FLAGS, redirect, site } from '../support/sites.js';

const check = (urls, options) => toArray(checkLinks(urls, { ...HASTY, ...options }));
const gaps = ({ requests }) => requests.slice(1).map(({ time }, i) => time - requests[i].time);

test('each URL gets its state, in the order of the list', async () => {
  const dead = await closedOrigin();
  const { origin } = await site({
    '/': 'page',
    '/slow': (response) => setTimeout(() => response.end(), 50),
    '/moved': redirect('/#part', 302),
    '/moved-nowhere': redirect('/absent'),
    '/moved-away': redirect(dead),
    '/loop': redirect('/loop'),
    '/file': redirect('file:///etc/hostname'),
    '/withdrawn': answer(410),
    '/forbidden': answer(403),
    '/broken': answer(500),
    '/reset': (response) => response.destroy(),
  });
  const expected = [
    ['/slow', 'ok', 200, `${origin}/slow`],
    ['/#top', 'ok', 200, `${origin}/`],
    ['/moved', 'moved', 200, `${origin}/`],
    ['/moved-nowhere', 'missing', 404, `${origin}/absent`],
    ['/moved-away', 'gone', undefined, `${dead}/`],
    ['/loop', 'error', 301, `${origin}/loop`],
    ['/file', 'error', 301, `${origin}/file`],
    ['/withdrawn', 'missing', 410, `${origin}/withdrawn`],
    ['/forbidden', 'error', 403, `${origin}/forbidden`],
    ['/broken', 'error', 500, `${origin}/broken`],
    ['/reset', 'error', undefined, `${origin}/reset`],
  ].map(([path, state, status, finalUrl]) => ({ url: origin + path, state, status, finalUrl }));
  expected.splice(1, 0, { url: dead, state: 'gone' }, { url: 'ftp://a.example/', state: 'error' });
  expect(await check(expected.map(({ url }) => url))).toMatchObject(expected);
});

test('what a browser takes from a server is taken', async () => {
  const { origin } = await site({
    '/policy': answer(200, { 'content-security-policy': 'a'.repeat(30_000) }),
    '/latin1': redirect('/caf\xe9'),
    '/caf%E9': 'page',
    '/utf8': redirect('/th\xc3\xa9'),
    '/th%C3%A9': 'page',
    '/cut': (response) => response.writeHead(404, { 'content-length': 9 }).write('x', () => response.destroy()),
  });
  const results = await check(['policy', 'latin1', 'utf8', 'cut'].map((path) => `${origin}/${path}`));
  expect(results.map(({ state }) => state)).toEqual(['ok', 'moved', 'moved', 'missing']);
});

test('an answer that is not HTTP is told as such', async () => {
  const { origin } = await site({ '/': (response) => response.socket.end('hello\r\n') });
  expect(await check([origin])).toMatchObject([{ state: 'error', reason: expect.stringContaining('not valid HTTP') }]);
});

test('a result is printed while the list is still being written', async () => {
  const { origin } = await site({ '/': 'page' });
  const { child, done, output } = start(['links', 'check', ...HASTY_FLAGS]);
  child.stdin.write(`${origin}/\n`);
  await vi.waitFor(() => expect(output.stdout).toContain(`${origin}/,ok`), { timeout: 20_000 });
  child.stdin.end();
  expect((await done).status).toBe(0);
});

test('a list without a URL is no success', () => {
  const result = surtkit(['links', 'check'], { input: 'no links here\n' });
  expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining('holds no URL') });
});

test('a refused address names the flag that allows it', async () => {
  const { origin, requests } = await site({});
  const { stderr } = await start(['links', 'check', 'list'], { cwd: folderWith({ list: origin }) }).done;
  expect([stderr, requests]).toEqual([expect.stringContaining('--allow-private'), []]);
});

test('a silent server is an error, and not gone', async () => {
  const { origin } = await site({ '/': () => undefined });
  expect(await check([origin], { timeout: 100 })).toMatchObject([{ state: 'error', reason: 'no answer within 0.1 s' }]);
});

test('a host gets one request at a time with a pause, also through redirects, and few hosts are asked at once', async () => {
  let busy = 0;
  let mostBusy = 0;
  function slowly(response) {
    busy++;
    mostBusy = Math.max(mostBusy, busy);
    setTimeout(() => response.end(() => busy--), 20);
  }
  const target = await site({ '/': slowly });
  const others = await Promise.all([1, 2, 3, 4].map(() => site({ '/': slowly, '/on': redirect(target.origin) })));
  await check(
    others.flatMap(({ origin }) => [origin, `${origin}/on`]),
    { pause: 100, concurrency: 2 },
  );
  expect(mostBusy).toBeLessThanOrEqual(2);
  expect(target.requests).toHaveLength(4);
  for (const gap of [target, ...others].flatMap(gaps)) expect(gap).toBeGreaterThan(95);
});

test('Retry-After holds for the whole host, and a long one is not waited for', async () => {
  const throttled = await site({
    '/a': (response) =>
      throttled.requests.length === 1 ? answer(429, { 'retry-after': '1' })(response) : response.end(),
    '/b': 'page',
  });
  const closed = await site({ '/a': answer(503, { 'retry-after': '3600' }), '/b': 'page' });
  const urls = [throttled, closed].flatMap(({ origin }) => [`${origin}/a`, `${origin}/b`]);
  expect((await check(urls, { retries: 1 })).map(({ state }) => state)).toEqual(['ok', 'ok', 'error', 'error']);
  expect(gaps(throttled)[0]).toBeGreaterThan(990);
  expect(closed.paths()).toEqual(['/a']);
});

test('the score is the share of common runs of three words', () => {
  expect(likenessOf('a b c d e f', 'A b, c d e x')).toEqual({ content: 'similar', similarity: 0.75 });
  expect(likenessOf('a b\nc', ' a  b c')).toEqual({ content: 'identical', similarity: 1 });
  expect(likenessOf('a b c', 'a b c!')).toEqual({ content: 'similar', similarity: 0.999 });
  expect(likenessOf('一二三四五六', '一二三四五七').similarity).toBe(0.75);
  expect(likenessOf('a b c', '')).toEqual({ content: 'different', similarity: 0 });
});

/** A site as it is now, and an archive of it as it was. */
async function drifted() {
  const live = await site({
    '/same': (response) =>
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(`${essay('same')}<script>1</script>`)),
    '/edited': `${essay('edited')} and more`,
    '/sold': essay('casino'),
    '/old': redirect('/same'),
    '/new': 'never archived',
  });
  const capture = (path, year, body) => record({ url: live.origin + path, date: `${year}-01-01T00:00:00Z`, body });
  const folder = folderWith({
    'a.warc.gz': gzipped([
      capture('/same', 2010, essay('same')),
      capture('/edited', 2010, essay('edited')),
      capture('/sold', 2010, essay('sold')),
      capture('/sold', 2020, essay('casino')),
      capture('/old', 2012, essay('same')),
      capture('/dead', 2012, essay('dead')),
    ]),
  });
  await writeIndex([join(folder, 'a.warc.gz')], join(folder, 'index.cdxj'));
  return { ...live, folder };
}

test.each(['file', 'HTTP', 'WACZ', 'Blob'])('pages are compared with their captures from a %s', async (kind) => {
  const { origin, folder } = await drifted();
  await writeIndex([join(folder, 'a.warc.gz')], join(folder, 'a.wacz'));
  const index = await openIndex(
    {
      file: join(folder, 'index.cdxj'),
      HTTP: `${(await serveFolder(folder)).url}/index.cdxj`,
      WACZ: join(folder, 'a.wacz'),
      Blob: new File([readFileSync(join(folder, 'a.wacz'))], 'a.wacz'),
    }[kind],
  );
  const links = ['same', 'edited', 'sold', 'old', 'dead', 'new'].map((path) => `${origin}/${path}`);
  const results = await check([...links, { url: links[2], timestamp: '2019' }], { index });
  expect(results.map(({ state, timestamp, content }) => [state, timestamp?.slice(0, 4), content])).toEqual([
    ['ok', '2010', 'identical'],
    ['ok', '2010', 'similar'],
    ['ok', '2010', 'different'],
    ['moved', '2012', 'identical'],
    ['missing', '2012', undefined],
    ['ok', undefined, undefined],
    ['ok', '2020', 'identical'],
  ]);
});

test.each(['s.cdxj', 's.cdx', 's.csv', 's.json'])('the command takes the sample %s as it is', async (name) => {
  const { origin, folder: cwd } = await drifted();
  surtkit(['sample', 'index.cdxj', `${origin}/sold`, '-o', name], { cwd });
  const { status, stdout } = await start(['links', 'check', name, '--index', 'index.cdxj', ...HASTY_FLAGS], { cwd })
    .done;
  expect([status, ...linesOf(stdout)]).toEqual([
    0,
    'url,state,status,finalUrl,timestamp,content,similarity',
    `${origin}/sold,ok,200,${origin}/sold,20100101000000,different,0`,
    `${origin}/sold,ok,200,${origin}/sold,20200101000000,identical,1`,
  ]);
});

test('no credential goes to a listed URL, and the report keeps text as text', async () => {
  const { origin, folder, requests } = await drifted();
  const cwd = folderWith({ 'list.txt': `${origin.replace('//', '//me:secret@')}/same\n${origin}/dead?<b>\n` });
  const index = `${(await serveFolder(folder)).url}/index.cdxj`;
  const flags = ['--index', index, '--header', 'X-Key: secret', '-o', 'report.html', ...HASTY_FLAGS];
  expect((await start(['links', 'check', 'list.txt', ...flags], { cwd }).done).status).toBe(1);
  expect(requests.map(({ headers }) => Object.keys(headers).sort().join())).toEqual(
    Array(2).fill('accept,accept-encoding,connection,host,user-agent'),
  );
  const report = readFileSync(join(cwd, 'report.html'), 'utf8');
  expect(report).toContain('/dead?&lt;b&gt;');
  expect(report).toMatch(/2010<[^]*data-name="identical">\s*1 /);
});

test('a capture that cannot be read is told, and gives status 3', async () => {
  const { origin, folder } = await drifted();
  const cwd = folderWith({ 'index.cdxj': readFileSync(join(folder, 'index.cdxj')), list: `${origin}/same` });
  const result = await start(['links', 'check', 'list', '--index', 'index.cdxj', ...HASTY_FLAGS], { cwd }).done;
  expect(result).toMatchObject({ status: 3, stderr: expect.stringContaining('could not be compared') });
});

test('lookup keeps the other columns of a list, and takes a date from one', async () => {
  const { origin, folder: cwd } = await drifted();
  const lookUp = (input) =>
    surtkit(['lookup', 'index.cdxj', '--one-per-url', '--keep-columns', '--date-column', 'date'], { cwd, input });
  const found = (year) => `${origin}/sold,true,${year}0101000000,200,${origin}/sold,`;
  expect(linesOf(lookUp(`status;URL;Date\r\n=1;${origin}/sold;3 March 2019\r\nb;${origin}/sold;\r\n`).stdout)).toEqual([
    'url,found,timestamp,status,archivedUrl,replayUrl,list_status,Date',
    `${found(2020)},'=1,3 March 2019`,
    `${found(2010)},b,`,
  ]);
  expect(lookUp(`url,date\n${origin}/sold,03/04/2019\n`)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/row 2: .*day or the month first/),
  });
});
