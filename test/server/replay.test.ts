import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { beforeAll, expect, test } from 'vitest';
import { writeIndex } from '../../src/node.js';
import { gzipped, record } from '../support/archives.js';
import { folderWith } from '../support/files.js';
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

test('a sandboxed page may read fonts, and nothing else', async () => {
  const { get } = await serving(index);
  const answers = ['font', 'secret', 'z', ''].map((path) => get(`${NOW}/http://a.com/${path}`, { origin: 'null' }));
  const allowed = (await Promise.all(answers)).map(({ headers }) => headers['access-control-allow-origin']);
  expect(allowed).toEqual(['null', undefined, undefined, undefined]);
  const forScript = await get(`${NOW}/http://a.com/font`, { origin: 'null', 'sec-fetch-dest': 'empty' });
  expect(forScript.headers['access-control-allow-origin']).toBeUndefined();
});
