// Indexes and packages as other programs write them.
import { createReadStream, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { CDXIndexer } from 'warcio';
import { describe, expect, test } from 'vitest';
import { auditIndex, openIndex, rekeyIndexes, surt } from '../../src/node.js';
import { gzipped, record, zip } from '../support/archives.js';
import { fileWith, folderWith, linesOf, surtkit, textOf, toArray, written } from '../support/files.js';
import { serveFolder } from '../support/http.js';
import { indexOf, line } from '../support/indexes.js';

async function found(location, url, query = {}) {
  const index = await openIndex(location);
  try {
    return await toArray(index.lookup(url, query));
  } finally {
    await index.close();
  }
}
const rekeyed = async (path) => linesOf(await written((stream) => rekeyIndexes(path, stream, { dialect: 'pywb' })));
const warcioLine = (key, url) => `${key} 20200102030405 ${JSON.stringify({ url })}`;

describe('warcio.js', () => {
  test.each([
    ['1.5.0', 'http://a.com/x?k3', 'com,a)/x?k3='],
    ['1.5.0', 'http://a.com/x/?z&b=1,2&a', 'com,a)/x/?a=&b=1%2C2&z='],
    ['2.2.1', 'http://a.com/x?one,two&k', 'com,a)/x?k&one%2Ctwo='],
    ['1.4.5', 'http://a.com/to/www.b.com', 'com,a)/to/b.com'],
  ])('the key that %s gives to %s is found and explained', async (_, url, key) => {
    const path = indexOf([warcioLine(key, url)]);
    expect(await found(path, url)).toHaveLength(1);
    expect(await auditIndex(path)).toMatchObject({ dialect: 'warcio-form-encoded' });
    expect(await rekeyed(path)).toEqual([warcioLine(surt(url), url)]);
  });

  test('a key without its query is explained and mended', async () => {
    const path = indexOf([warcioLine('com,a,www)/x', 'http://www.a.com/X?q=1')]);
    expect(await auditIndex(path)).toMatchObject({ dialect: 'warcio-no-query' });
    expect(await rekeyed(path)).toEqual([warcioLine('com,a)/x?q=1', 'http://www.a.com/X?q=1')]);
  });

  test.each([
    ['POST', 'application/json', '{"a":true,"b":[1.0,null,""],"c":"x y/z"}'],
    ['POST', 'application/x-www-form-urlencoded', 'q=a+b%26c&r=%C3%A9'],
    ['PUT', 'application/octet-stream', 'some bytes?'],
    ['PATCH', 'application/json', '{"a":1}'],
    ['POST', 'text/plain', 'no JSON'],
    ['POST', 'multipart/form-data; boundary=B', '--B\r\nContent-Disposition: form-data; name="a"\r\n\r\n1 2\r\n--B--'],
  ])('a %s of %s is found in its index', async (method, contentType, body) => {
    const url = 'http://a.com/api/';
    const http = `${method} /api/ HTTP/1.1\r\nContent-Type: ${contentType}`;
    const request = record({ type: 'request', url, http, body, fields: { 'WARC-Concurrent-To': '<urn:1>' } });
    const archive = fileWith('a.warc.gz', gzipped([record({ url, fields: { 'WARC-Record-ID': '<urn:1>' } }), request]));
    const indexer = new CDXIndexer();
    const rows = await toArray(indexer.iterIndex([{ filename: 'a.warc.gz', reader: createReadStream(archive) }]));
    const path = indexOf(rows.map((row) => indexer.serializeCDXJ(row).trim()));
    expect(await found(path, url, { method, contentType, body })).toMatchObject([
      { urlkey: expect.stringContaining('__wb_method') },
    ]);
  });

  test("a body that warcio.js shortens does not find another indexer's line", async () => {
    const path = indexOf(['com,a)/?__wb_method=post&a=1 20200102030405 {"url": "http://a.com/"}']);
    expect(await found(path, 'http://a.com/', { body: '{"a":1}' })).toHaveLength(1);
    expect(await found(path, 'http://a.com/', { body: '{"a":1,"b":""}' })).toEqual([]);
  });
});

describe('a WACZ', () => {
  function wacz(name, isGzipped = false) {
    const url = `http://a.com/${name}`;
    const archive = gzipped([record({ url, body: name })]);
    const text = textOf([line(url, undefined, { offset: '0', length: `${archive.length}`, filename: 'data.warc.gz' })]);
    const index = isGzipped ? { 'indexes/index.cdx.gz': gzipSync(text) } : { 'indexes/index.cdxj': text };
    return zip({ 'archive/data.warc.gz': archive, ...index });
  }

  test('of WACZ files is indexed, merged and searched', async () => {
    const bytes = await zip({ 'a.wacz': await wacz('a'), 'more.wacz': await zip({ 'b.wacz': await wacz('b', true) }) });
    const folder = folderWith({ 'all.wacz': bytes });
    const path = join(folder, 'all.wacz');
    for (const command of ['index', 'merge']) {
      expect(surtkit([command, path]).stdout.match(/all\.wacz[^"]*/g)).toEqual([
        'all.wacz#a.wacz#archive/data.warc.gz',
        'all.wacz#more.wacz#b.wacz#archive/data.warc.gz',
      ]);
    }
    for (const name of ['a', 'b']) expect(surtkit(['get', path, `a.com/${name}`]).stdout).toBe(name);
    const { url } = await serveFolder(folder);
    for (const location of [path, `${url.replace(/\/$/, '')}/all.wacz`, new Blob([readFileSync(path)])])
      expect(await found(location, 'a.com/*')).toHaveLength(2);
  });

  test('is refused if an inner one is compressed, too deep or without an index', async () => {
    const opening = (bytes) => openIndex(new Blob([bytes]));
    await expect(opening(await zip({ 'a.wacz': await wacz('a') }, 6))).rejects.toThrow('unpack it first');
    const bare = await zip({ 'archive/data.warc': record() });
    await expect(opening(await zip({ 'a.wacz': await wacz('a'), 'b.wacz': bare }))).rejects.toThrow('has no index');
    let deep = await wacz('a');
    for (let level = 0; level < 4; level++) deep = await zip({ 'a.wacz': deep });
    await expect(opening(deep)).rejects.toThrow('more than 3 deep');
  });
});

test.each([
  ['1709287205', '20240301100005'],
  ['2024030110', '2024030110'],
  ['20240301100005', '20240301100005'],
])('the date %s in a CDX without keys becomes %s', (date, timestamp) => {
  const path = fileWith('a.cdx', ` CDX a b m s k S V g u\nhttp://a.com/ ${date} - - X 1 0 a.warc.gz <urn:1>\n`);
  expect(surtkit(['merge', path, '--format', 'cdxj']).stdout.split(' ', 2)).toEqual(['com,a)/', timestamp]);
});

describe('rekey', () => {
  test.each([
    ['file:///my photo.jpg', 'file:///my photo.jpg'],
    ['com,a)/a b  c', 'http://a.com/a b  c'],
  ])('mends the key %s', async (key, url) => {
    expect(await rekeyed(indexOf([warcioLine(key, url)]))).toEqual([warcioLine(surt(url), url)]);
  });

  test('does not take a cut line before a whole one for a key with a blank', () => {
    const glued = `com,a)/ 20${warcioLine('com,b)/', 'http://b.com/')}`;
    const { status, stdout } = surtkit(['rekey', indexOf([line('http://c.com/'), glued]), '--dialect', 'pywb']);
    expect(status).not.toBe(0);
    expect(stdout).toContain(glued);
  });
});
