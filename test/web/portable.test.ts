// The portable entry point, run here on its own runtime. test/integration runs it in a browser.
import { readdirSync, readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { WARCRecord, WARCSerializer } from 'warcio';
import * as web from '../../src/index.js';
import * as node from '../../src/node.js';
import { gzipped, noise, pages, record, zip } from '../support/archives.js';
import { awkward, fileWith, folderWith, inByteOrder, runs, toArray } from '../support/files.js';
import { serveFolder } from '../support/http.js';

/** Damage names a file by its path in Node, and by its name elsewhere. */
async function outcomeOf({ indexArchives }, input, options = {}) {
  const lines = [];
  const damage = [];
  const onDamage = (range) => damage.push({ ...range, file: undefined });
  try {
    for await (const capture of indexArchives(input, { ...options, onDamage })) lines.push(web.formatCdxj(capture));
  } catch (error) {
    return { code: error.code, reason: error.reason };
  }
  return { lines, damage };
}

const CORPUS = readdirSync(awkward('')).filter((name) => /\.(w?arc|wacz)(\.gz)?$/.test(name));

test.each(CORPUS)('%s gives the lines and damage of Node', async (name) => {
  const expected = await outcomeOf(node, awkward(name), { postAppend: true });
  const file = new File([readFileSync(awkward(name))], name);
  expect(await outcomeOf(web, [file], { postAppend: true })).toEqual(expected);
  expect(await outcomeOf(node, [file], { postAppend: true })).toEqual(expected);
});

describe.each([
  ['surtkit', web],
  ['surtkit/node', node],
])('%s', (_, library) => {
  const warc = gzipped([record({ url: 'http://b.example/', body: 'bee' }), ...pages(3, 'a.example')]);
  const INPUTS = {
    File: async (bytes, name) => new File([bytes], name),
    URL: async (bytes, name) => new URL(`${(await serveFolder(folderWith({ [name]: bytes }))).url}/${name}`),
    bytes: async (bytes, filename) => ({ source: new Uint8Array(bytes), filename }),
    ByteSource: async (bytes, name) => ({ name, size: bytes.length, read: (at, n) => bytes.subarray(at, at + n) }),
  };

  test.each(
    Object.keys(INPUTS).flatMap((kind) => [
      [kind, 'a.warc.gz'],
      [kind, 'a.wacz'],
    ]),
  )('indexes, searches and reads a %s of %s', async (kind, name) => {
    const bytes = name.endsWith('wacz') ? await zip({ 'archive/data.warc.gz': warc }) : warc;
    const input = await INPUTS[kind](bytes, name);
    const index = await library.openIndex(library.indexArchives([input]));
    expect((await index.scan().toArray()).map(({ url }) => url)).toEqual([
      'http://a.example/0',
      'http://a.example/1',
      'http://a.example/2',
      'http://b.example/',
    ]);
    const capture = await library.bestCapture(index, 'b.example');
    const archives = kind === 'bytes' ? new File([bytes], name) : input;
    expect(await library.readText(capture, { index, archives })).toBe('bee');
  });

  test('indexes a web stream', async () => {
    const source = Readable.toWeb(Readable.from([warc]));
    const captures = await toArray(library.indexArchives({ source, filename: 'up.warc.gz' }));
    expect(captures.map(({ filename }) => filename)).toEqual(Array(4).fill('up.warc.gz'));
  });

  test('refuses two files of one name', async () => {
    const files = [new File([warc], 'a.warc.gz'), new File([warc], 'a.warc.gz')];
    await expect(toArray(library.indexArchives(files))).rejects.toThrow('another input would also be named');
  });

  test('throws damage after the intact captures, unless it is listened for', async () => {
    const urls = [];
    const reading = async () => {
      for await (const { url } of library.indexArchives(new Blob([warc.subarray(0, -9)]))) urls.push(url);
    };
    await expect(reading()).rejects.toMatchObject({ code: 'damaged' });
    expect(urls).toHaveLength(3);
  });
});

test('long work reports progress, lets timers run and can be aborted', async () => {
  const member = gzipped(Array.from({ length: 50 }, (_, i) => record({ body: noise(20_000, i) })));
  const bytes = Buffer.concat(Array(12).fill(member));
  const progress = [];
  await toArray(web.indexArchives(bytes, { onProgress: (now) => progress.push(now) }));
  expect(progress.length).toBeGreaterThan(3);
  expect(progress.at(-1)).toEqual({ bytes: bytes.length, totalBytes: bytes.length });
  await expect(toArray(web.indexArchives(bytes, { signal: AbortSignal.timeout(1) }))).rejects.toThrow(/timeout/i);
});

test('a zstd archive is refused by name', async () => {
  const name = readdirSync(awkward('')).find((entry) => entry.endsWith('.warc.zst'));
  await expect(toArray(web.indexArchives(readFileSync(awkward(name))))).rejects.toThrow(
    /zstd archive .* surtkit\/node/,
  );
});

test('captures in any order become an index in byte order', async () => {
  const urls = fc.array(fc.constantFrom('a', 'b', 'é', '\uffee', '😀', '-'), { maxLength: 3 });
  const captureOf = (parts) => ({ urlkey: `x)/${parts.join('')}`, timestamp: '20200101000000', url: 'http://x/' });
  await fc.assert(
    fc.asyncProperty(fc.array(urls.map(captureOf), { minLength: 1 }), async (captures) => {
      const found = await (await web.openIndex(captures)).scan().toArray();
      expect(found.map(web.formatCdxj)).toEqual(inByteOrder([...new Set(captures.map(web.formatCdxj))]));
    }),
    runs(30),
  );
  const many = Array.from({ length: 25_000 }, (_, i) => captureOf([(i * 7919) % 25_000]));
  const found = await (await web.openIndex(many.values())).scan().toArray();
  expect(found.map(({ urlkey }) => urlkey)).toEqual(many.map(({ urlkey }) => urlkey).sort());
  expect(await (await web.openIndex([].values())).scan().toArray()).toEqual([]);
  await expect(web.openIndex(Readable.from([Buffer.from('x')]))).rejects.toThrow('cannot be a stream');
});

test.each(['a=1&b=2', ''])('a crawler gets the key that indexing gives a POST of "%s", or an error', async (body) => {
  const url = 'http://a.example/form';
  const bodyOf = (text) => Readable.from([Buffer.from(text)]);
  const response = WARCRecord.create({ url, type: 'response', httpHeaders: {} }, bodyOf('done'));
  const request = WARCRecord.create(
    {
      url,
      type: 'request',
      statusline: 'POST /form HTTP/1.1',
      httpHeaders: { 'content-type': 'application/x-www-form-urlencoded' },
      warcHeaders: { 'WARC-Concurrent-To': response.warcHeader('WARC-Record-ID') },
    },
    bodyOf(body),
  );
  const members = [];
  for (const written of [response, request]) members.push(await WARCSerializer.serialize(written, { gzip: true }));
  const [expected] = await toArray(
    node.indexArchives(fileWith('a.warc.gz', Buffer.concat(members)), { postAppend: true }),
  );
  expect(expected.urlkey).toContain('__wb_method=post');

  const options = { offset: 0, length: members[0].length, filename: 'a.warc.gz', postAppend: true, request };
  expect(web.captureOfRecord(response, { ...options, requestBody: body })).toEqual(expected);
  if (body === '') expect(web.captureOfRecord(response, options)).toEqual(expected);
  else expect(() => web.captureOfRecord(response, options)).toThrow('requestBody');
});
