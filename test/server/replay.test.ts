import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { writeIndex } from '../../src/node.js';
import { gzipped, record } from '../support/archives.js';
import { fileWith, folderWith } from '../support/files.js';
import { mhtml, part } from '../support/mhtml.js';
import { serving } from '../support/server.js';

const PERSON = { accept: 'text/html,*/*' };
const NOW = '/web/20200102030405';
const typed = (type, more = '') => `HTTP/1.1 200 OK\r\nContent-Type: ${type}${more}`;
const folder = folderWith({
  'a.warc.gz': gzipped([
    record({ url: 'http://a.com/', http: 'HTTP/1.1 503 Busy\r\nContent-Type: text/html', body: 'busy' }),
    record({ url: 'http://a.com/', body: '<a href=/x>' }),
    record({
      url: 'http://a.com/z',
      http: typed('text/css', '\r\nContent-Encoding: gzip'),
      body: gzipSync('a{b:url(c)}'),
    }),
    record({ url: 'http://a.com/styled', body: '<link href=z>' }),
    record({ url: 'http://a.com/font', http: typed('text/plain'), body: 'wOF2...' }),
    record({ url: 'http://a.com/secret', http: typed('font/woff2'), body: 'secret' }),
    record({ url: 'http://a.com/js', body: '<meta http-equiv=refresh content="0;url=javascript:1"><title></title>' }),
    record({
      url: 'http://a.com/lost',
      type: 'revisit',
      http: typed('text/html'),
      body: '',
      fields: { 'WARC-Payload-Digest': `sha1:${'A'.repeat(32)}` },
    }),
  ]),
});
const index = join(folder, 'index.cdxj');
beforeAll(() => writeIndex(folder, index));

test('a memento is rewritten under the base URL, and id_ is not', async () => {
  const { get } = await serving(index, { baseUrl: 'https://x.example/in' });
  expect((await get(`${NOW}/http://a.com/`)).body).toBe(`<a href="/in${NOW}/http://a.com/x">`);
  expect((await get(`${NOW}id_/http://a.com/`, PERSON)).body).toBe('<a href=/x>');
  const { body, headers } = await get(`${NOW}/http://a.com/z`);
  expect([body, headers['content-encoding']]).toEqual([`a{b:url(/in${NOW}/http://a.com/c)}`, undefined]);
});

test('two captures of one second each have an address, and the banner leads from one to the other', async () => {
  const { get } = await serving(index);
  const addresses = (await get('/?url=a.com')).body.match(/\/web\/\d+~[^"]+/g);
  const answers = await Promise.all(addresses.map((address) => get(address)));
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 503]);
  expect(/rel="next" href=".*?(\/web\/.*?)"/.exec((await get(addresses[0], PERSON)).body)[1]).toBe(addresses[1]);
  expect(/rel="prev" href=".*?(\/web\/.*?)"/.exec((await get(addresses[1], PERSON)).body)[1]).toBe(addresses[0]);
});

test('the banner says when the date is far, and makes no refresh that is not into the archive', async () => {
  const { get } = await serving(index);
  expect((await get('/web/20100101/http://a.com/', PERSON)).body).toContain('10 years after the date asked for');
  expect((await get('/web/20200110/http://a.com/', PERSON)).status).toBe(302);
  const { status, body } = await get(`${NOW}/http://a.com/js`, PERSON);
  expect([status, body.includes('http-equiv')]).toEqual([200, false]);
});

test.each(['none/"><b>', 'lost'])('a person who asks for %s is offered other pages', async (path) => {
  const { get, base } = await serving(index);
  const { status, body } = await get(`${NOW}/http://a.com/${path}`, PERSON);
  expect([status, body.includes('<b>')]).toEqual([404, false]);
  expect(body).toContain(`href="${base}${NOW}/http://a.com/js"`);
});

test('a URL whose slashes a proxy has merged is mended', async () => {
  const { get } = await serving(index);
  expect((await get(`${NOW}/http:/a.com/none`)).body).toBe('http://a.com/none is not in this archive\n');
});

test('with a replay tool, what is served here also has its parts served here', async () => {
  const { get } = await serving(index, { replayUrl: 'https://replay.example/{timestamp}/{url}' });
  const address = /url\((.*)c\)/.exec((await get(`${NOW}if_/http://a.com/z`)).body)[1];
  expect((await get(`${address}secret`)).body).toBe('secret');
});

const SANDBOXED = { origin: 'null' };
const allowedOrigin = ({ headers }) => headers['access-control-allow-origin'];

/** What follows the timestamp in the address that a page has for its style sheet. */
async function styleModifier(get) {
  return /\d{14}(.*?)\//.exec((await get(`${NOW}/http://a.com/styled`)).body)[1];
}

test('a sandboxed page may read fonts, and nothing else', async () => {
  const { get } = await serving(index);
  const start = NOW + (await styleModifier(get));
  expect((await get(`${start}/http://a.com/z`)).body).toBe(`a{b:url(${start}/http://a.com/c)}`);
  const answers = ['font', 'secret', 'z', ''].map((path) => get(`${start}/http://a.com/${path}`, SANDBOXED));
  expect((await Promise.all(answers)).map(allowedOrigin)).toEqual(['null', undefined, undefined, undefined]);
  const redirect = await get(`${start.replace('2020', '2019')}/http://a.com/font`, SANDBOXED);
  expect(allowedOrigin(redirect)).toBe('null');
  expect(redirect.headers.location).toContain(`${start}/`);
});

test("a font is not shared at an address that no page gave, or with another server's key", async () => {
  const { get } = await serving(index);
  const other = await serving(index);
  for (const modifier of ['', 'id_', 'cs_', await styleModifier(other.get)]) {
    const font = await get(`${NOW}${modifier}/http://a.com/font`, SANDBOXED);
    expect([font.status, allowedOrigin(font)]).toEqual([200, undefined]);
    expect((await get(`${NOW}${modifier}/http://a.com/z`)).body).not.toContain('cs_');
  }
});

test('servers with one secret and one base URL take the keys of each other', async () => {
  vi.stubEnv('SURTKIT_REPLAY_SECRET', 'a secret');
  onTestFinished(() => void vi.unstubAllEnvs());
  const [one, other] = await Promise.all([1, 2].map(() => serving(index, { baseUrl: 'https://x.example' })));
  const font = await other.get(`${NOW}${await styleModifier(one.get)}/http://a.com/font`, SANDBOXED);
  expect(allowedOrigin(font)).toBe('null');
});

test('a person is told of a failure by a page, a program by a line, and the operator once for each', async () => {
  const warnings = [];
  const copy = join(folderWith({ 'index.cdxj': readFileSync(index) }), 'index.cdxj');
  const { get } = await serving(copy, { onWarning: (message) => warnings.push(message) });
  const before = warnings.length;
  const page = await get(`${NOW}/http://a.com/js`, PERSON);
  expect([page.status, page.body]).toEqual([500, expect.stringContaining('A file of the archive is missing.')]);
  expect(page.body).not.toContain(dirname(copy));
  expect((await get(`${NOW}/http://a.com/js`)).body).toBe('a file of the archive is missing\n');
  expect(warnings.length - before).toBe(2);
});

describe('MHTML', () => {
  const page =
    '<link href=cid:s@a><img src=i.png#f data-src=no><iframe src=cid:f@a></iframe><a href=i.png><img src=/out>';
  const file = mhtml([
    part('text/html', 'http://m.com/d/p', page),
    part('text/css', 'cid:s@a', 'a{b:url(i.png)}'),
    part('image/png', 'http://m.com/d/i.png', 'AAEC', 'Content-Transfer-Encoding: base64'),
    part('text/html', 'http://closed.com/f', '<script>1</script>', 'Content-ID: <f@a>'),
  ]);

  async function servingPage(options) {
    const saved = folderWith({ 'a.mhtml': file });
    await writeIndex(saved, join(saved, 'index.cdxj'));
    const { get } = await serving(join(saved, 'index.cdxj'), options);
    const { body } = await get(`${NOW}/http://m.com/d/p`);
    return { get, addresses: [...body.matchAll(/="(.*?)"/g)].map(([, address]) => address) };
  }

  test('is shown with its own parts, which are confined as captures are', async () => {
    const { get, addresses } = await servingPage();
    const [sheet, image, frame, ...others] = addresses;
    expect(others).toEqual([`${NOW}/http://m.com/d/i.png`, `${NOW}/http://m.com/out`]);
    expect(image).toMatch(/#f$/);
    const background = /url\((.*)\)/.exec((await get(sheet)).body)[1];
    for (const address of [image.slice(0, -2), background]) expect((await get(address)).body).toBe('\0\x01\x02');
    expect((await get(frame)).headers['content-security-policy']).toMatch(/^sandbox allow-downloads allow-forms;/);
    expect((await get(frame.replace('~3', '~4'))).status).toBe(404);
    expect((await get(`${NOW}id_/http://m.com/d/p`)).body).toBe(page);
  });

  test.each([
    ['com,closed)/', [200, 451]],
    ['com,m)/d/p', [451, 451]],
  ])('obeys a rule that blocks %s', async (key, statuses) => {
    const { addresses } = await servingPage();
    const { get } = await servingPage({ rules: fileWith('a.aclj', `${key} - {"access": "block"}\n`) });
    const answers = await Promise.all([addresses[0], addresses[2]].map((address) => get(address)));
    expect(answers.map(({ status }) => status)).toEqual(statuses);
  });
});
