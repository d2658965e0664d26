import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeIndex } from '../../src/node.js';
import { record, zip } from '../support/archives.js';
import { folderWith, linesOf } from '../support/files.js';
import { line } from '../support/indexes.js';
import { serving } from '../support/server.js';

const URL = 'http://a.com/find';
const FORMS = ['q=1', 'q=2', 'q=2&limit=5&url=b.com', 'q=a%0D%0Ab+c'];

function exchange(form, i) {
  const http = `POST /find HTTP/1.1\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: ${form.length}`;
  return [
    record({ url: URL, body: `answer ${i}`, fields: { 'WARC-Record-ID': `<urn:${i}>` } }),
    record({ type: 'request', url: URL, http, body: form, fields: { 'WARC-Concurrent-To': `<urn:${i}>` } }),
  ];
}

/** Asks as pywb does, which escapes only what cannot stand in a URL in `alt`, and appends two parameters. */
async function ask(server, url, alt, matchType = 'exact') {
  const query = `url=${encodeURIComponent(url)}&closest=2020&sort=closest&alt=${alt}&limit=100&matchType=${matchType}`;
  const { status, body } = await server.get(`/cdx?${query}`);
  expect(status).toBe(200);
  return linesOf(body).map((row) => JSON.parse(row.slice(row.indexOf('{'))));
}

const bytesAt = (file, { offset, length }) => Buffer.from(file.subarray(+offset, +offset + +length)).toString();

test('alt chooses among POSTs, and what it holds is never taken for a parameter', async () => {
  const odd = `${URL}?a=1&limit=0&url=b.com`;
  const warc = Buffer.concat([...FORMS.flatMap(exchange), record({ url: URL }), record({ url: odd, body: 'odd' })]);
  const folder = folderWith({ 'a.warc': warc });
  await writeIndex(join(folder, 'a.warc'), join(folder, 'a.cdxj'), { postAppend: true });
  const server = await serving(join(folder, 'a.cdxj'));
  const payloads = async (...request) =>
    (await ask(server, ...request)).map((row) => bytesAt(warc, row).trim().split('\r\n').at(-1));
  for (const [i, form] of FORMS.entries())
    expect(await payloads(URL, `${URL}?__wb_method=POST&${form.replace('+', '%20')}`)).toEqual([`answer ${i}`]);
  expect(await payloads(URL, URL)).toEqual(['hello']);
  expect(await payloads(encodeURIComponent(URL), URL)).toEqual(['hello']);
  expect(await payloads(URL, '')).toEqual(['hello']);
  expect(await payloads(odd, odd)).toEqual(['odd']);
  expect(await payloads(URL, '', 'prefix')).toHaveLength(6);
});

test('alt finds a POST under the keys of a package', async () => {
  const forms = ['q=%C3%A9', 'q=100%25', 'q=1'];
  const folder = folderWith({ 'a.warc': Buffer.concat(forms.flatMap(exchange)) });
  await writeIndex(join(folder, 'a.warc'), join(folder, 'a.wacz'));
  const server = await serving(join(folder, 'a.wacz'));
  for (const [i, form] of forms.entries()) {
    const rows = await ask(server, URL, `${URL}?__wb_method=POST&${form}`);
    expect(rows.map((row) => bytesAt(readFileSync(join(folder, 'a.wacz')), row))).toEqual([
      expect.stringContaining(`answer ${i}`),
    ]);
  }
});

test.each([0, 6])('pywb gets offsets in a package only if its archive is stored (level %i)', async (level) => {
  const [first, second] = [record({ url: 'http://b.com/' }), record({ url: URL })];
  const place = { filename: 'y.warc', offset: String(first.length), length: String(second.length) };
  const entries = { 'indexes/i.cdxj': line(URL, undefined, place), 'archive/y.warc': Buffer.concat([first, second]) };
  const wacz = await zip(entries, level);
  const server = await serving(join(folderWith({ 'x.wacz': wacz }), 'x.wacz'));
  const [row] = await ask(server, URL, URL);
  if (level === 0) expect([row.filename, bytesAt(wacz, row)]).toEqual(['x.wacz', second.toString()]);
  else expect(row).toMatchObject({ ...place, filename: 'x.wacz#archive/y.warc' });
  expect((await server.get(`/cdx?url=${URL}&fl=filename&output=text`)).body).toBe('x.wacz#archive/y.warc\n');
});
