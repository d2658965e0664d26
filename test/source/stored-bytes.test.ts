import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { mergeIndexes, openIndex } from '../../src/node.js';
import { openSource } from '../../src/node/locations.js';
import { gzipped, indexed, noise, pages } from '../support/archives.js';
import { folderWith, inByteOrder, runs, textOf, written } from '../support/files.js';
import { serveFolder } from '../support/http.js';
import { manyLines } from '../support/indexes.js';

const text = textOf(inByteOrder(manyLines(3000)));
const short = textOf(inByteOrder(manyLines(3)));
const folder = folderWith({
  'i.cdxj': text,
  'short.cdxj': short,
  'empty.cdxj': '',
  'i.cdxj.gz': gzipSync(text),
  'a.warc.gz': gzipped(pages(100)),
});
const merged = (url, options = {}) => written((stream) => mergeIndexes(url, stream, { retries: 0, ...options }));

describe('a file served with Content-Encoding: gzip', () => {
  const labelled = (_, response) => void response.setHeader('content-encoding', 'gzip');

  test('is read as it is stored', async () => {
    const { url } = await serveFolder(folder, labelled);
    expect(await merged(`${url}/i.cdxj.gz`)).toBe(text);
    expect(await indexed(`${url}/a.warc.gz`)).toEqual(await indexed(join(folder, 'a.warc.gz')));
  });

  test('is an error through a fetch, which decodes it', async () => {
    const { url } = await serveFolder(folder, labelled);
    await expect(merged(`${url}/i.cdxj.gz`, { fetch })).rejects.toThrow(/Content-Encoding/);
  });

  test.each([true, false])('is an error if each range is compressed (with a length: %s)', async (hasLength) => {
    const { url } = await serveFolder(folder, (_, response, bytes) => {
      const body = gzipSync(bytes);
      response.setHeader('content-encoding', 'gzip').removeHeader('content-length');
      if (hasLength) response.setHeader('content-length', body.length);
      return response.end(body);
    });
    await expect(merged(`${url}/i.cdxj`)).rejects.toThrow(/Content-Encoding/);
  });
});

describe.each([
  [
    'ends in /*',
    (response) => response.setHeader('content-range', response.getHeader('content-range').replace(/\d+$/, '*')),
  ],
  ['is hidden', (response) => response.removeHeader('content-range')],
])('if Content-Range %s', (_, withholdSize) => {
  const serving = (answerHead) =>
    serveFolder(folder, (request, response) => {
      if (request.method === 'HEAD') return answerHead(response).end();
      withholdSize(response);
    });
  const sized = (size) => (response) => response.writeHead(200, { 'content-length': size });
  const refusing = (status) => (response) => response.writeHead(status, { 'content-length': 0 });

  test('a true size from HEAD is used', async () => {
    const { url } = await serving(sized(text.length));
    expect(await merged(`${url}/i.cdxj`)).toBe(text);
  });

  test('a short or empty file needs no HEAD', async () => {
    const { url } = await serving(refusing(403));
    expect(await merged(`${url}/short.cdxj`)).toBe(short);
    expect(await (await openSource(`${url}/empty.cdxj`, {})).read(0, 10)).toHaveLength(0);
  });

  test.each([
    ['403', refusing(403)],
    ['503', refusing(503)],
    ['the gzipped size', sized(gzipSync(text).length)],
    ['a byte too few', sized(text.length - 1)],
    ['a byte too many', sized(text.length + 1)],
    ['0', sized(0)],
  ])('it is an error if HEAD gives %s', async (_, answerHead) => {
    const { url } = await serving(answerHead);
    await expect(merged(`${url}/i.cdxj`)).rejects.toThrow(/does not say how large/);
  });
});

test('a weak and a strong ETag of one value are one version', async () => {
  let count = 0;
  const { url } = await serveFolder(
    folder,
    (_, response) => void response.setHeader('etag', count++ % 2 ? '"n"' : 'W/"n"'),
  );
  expect(await merged(`${url}/i.cdxj`)).toBe(text);
  expect(count).toBeGreaterThan(1);
});

test('a .loc that the server fails to give is not taken for absent', async () => {
  const shared = folderWith();
  await mergeIndexes(join(folder, 'i.cdxj'), join(shared, 'i.idx'));
  expect(readFileSync(join(shared, 'i.loc'), 'utf8')).not.toBe('');
  const { url } = await serveFolder(
    shared,
    (request, response) => request.url.endsWith('.loc') && response.writeHead(503, { 'content-length': 0 }).end(),
  );
  await expect(openIndex(`${url}/i.idx`, { retries: 0 })).rejects.toMatchObject({ status: 503, file: `${url}/i.loc` });
});

test('whatever a server cuts, caps or withholds, a read gives the stored bytes or an error', async () => {
  const stored = noise(5000);
  let faults = [];
  const { url } = await serveFolder(folderWith({ file: stored }), (request, response, bytes) => {
    const fault = faults.shift();
    const half = bytes.subarray(0, Math.ceil(bytes.length / 2));
    if (request.method === 'HEAD') response.setHeader('content-length', fault ? 2500 : stored.length);
    else if (fault === 'cut') return response.write(half, () => request.socket.destroy()) || true;
    else if (fault === 'hidden') response.removeHeader('content-range');
    else if (fault === 'capped') {
      response.removeHeader('content-range');
      const capped = bytes.subarray(0, 100);
      return response.setHeader('content-length', capped.length).end(capped);
    } else if (fault === 'encoded') {
      response.setHeader('content-encoding', 'gzip').removeHeader('content-length');
      return response.end(gzipSync(bytes));
    }
  });
  const someFaults = fc.array(fc.constantFrom('cut', 'hidden', 'capped', 'encoded', undefined), { maxLength: 6 });
  const property = fc.asyncProperty(
    someFaults,
    fc.nat(6000),
    fc.integer({ min: 1, max: 6000 }),
    async (chosen, offset, length) => {
      faults = [...chosen];
      const source = await openSource(`${url}/file`, { retries: 0 });
      const outcome = await source.read(offset, length).catch((error) => error);
      if (outcome instanceof Error) expect([outcome.name, chosen.some(Boolean)]).toEqual(['SurtkitError', true]);
      else
        expect([Buffer.from(outcome), source.size]).toEqual([stored.subarray(offset, offset + length), stored.length]);
    },
  );
  await fc.assert(property, runs(200));
});
