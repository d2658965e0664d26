import { readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openIndex as openPortably } from '../../src/index.js';
import { mergeIndexes, openIndex, readPayload, writeIndex } from '../../src/node.js';
import { gzipped, indexed, noise, pages, record, zip } from '../support/archives.js';
import { folderWith, inByteOrder, start, toArray } from '../support/files.js';
import { serveFolder } from '../support/http.js';
import { fieldsOf, indexOf, manyLines } from '../support/indexes.js';

const archive = gzipped([
  ...pages(50),
  record({ url: 'http://a.com/large', body: noise(3 << 20) }),
  ...pages(50, 'b.example'),
]);
const folder = folderWith({ 'a b.warc.gz': archive });

describe('a remote archive', () => {
  test('is indexed like a local one, also inside a WACZ', async () => {
    writeFileSync(join(folder, 's.wacz'), await zip({ 'archive/a.warc.gz': archive }));
    const { url } = await serveFolder(folder);
    for (const name of ['a b.warc.gz', 's.wacz'])
      expect(await indexed(`${url}/${encodeURI(name)}`)).toEqual(await indexed(join(folder, name)));
  });

  test.each([
    [
      'ignores Range',
      (_, response) => (
        response.removeHeader('content-range'),
        response.writeHead(200, { 'content-length': archive.length }).end(archive)
      ),
      /ignores Range/,
    ],
    [
      'changes the object',
      () => void utimesSync(join(folder, 'a b.warc.gz'), 1, Math.random() * 1e6),
      /changed while it was in use/,
    ],
    ['never answers', () => true, /no answer within 0.05 s, 2 times/],
    ['keeps failing', (_, response) => response.writeHead(503, { 'content-length': 0 }).end(), /answered 503, 2 times/],
  ])('is an error if the server %s', async (fault, sabotage, message) => {
    const { url } = await serveFolder(folder, sabotage);
    await expect(
      indexed(`${url}/a%20b.warc.gz`, { timeout: fault === 'never answers' ? 50 : undefined, retries: 1 }),
    ).rejects.toThrow(message);
  });

  test('shows its user info and query nowhere', async () => {
    writeFileSync(join(folder, 'cut.warc.gz'), archive.subarray(0, 5000));
    const logins = new Set();
    const { url } = await serveFolder(folder, (request) => void logins.add(request.headers.authorization));
    for (const [name, status] of [
      ['cut.warc.gz', 3],
      ['absent.warc.gz', 2],
    ]) {
      const result = await start([
        'index',
        `${url.replace('//', '//me:secret@')}/${name}?token=secret`,
        '-o',
        `${folderWith()}/`,
      ]).done;
      expect(result).toMatchObject({ status, stderr: expect.stringContaining(`${url}/${name}`) });
      expect(JSON.stringify(result)).not.toContain('secret');
    }
    expect([...logins]).toEqual([`Basic ${btoa('me:secret')}`]);
  });

  test('gives a payload for one small request', async () => {
    await writeIndex(join(folder, 'a b.warc.gz'), join(folder, 'index.cdxj'));
    const { url, traffic } = await serveFolder(folder);
    const index = await openIndex(`${url}/index.cdxj`);
    const capture = await index.lookup('example.com/0').first();
    Object.assign(traffic, { requests: 0, bytes: 0 });
    expect(Buffer.concat(await toArray(readPayload(capture, { index })))).toEqual(noise(100, 0));
    expect([traffic.requests, traffic.bytes < 20_000]).toEqual([1, true]);
    await index.close();
  });
});

describe('a remote ZipNum', () => {
  const lines = inByteOrder(manyLines(5000));
  const prepare = async () => {
    const shared = folderWith();
    await mergeIndexes(indexOf(lines), join(shared, 'cluster.idx'), { linesPerBlock: 100, shardSize: 20_000 });
    return shared;
  };

  test('takes one request with a local summary, and two at the edge of a block', async () => {
    const shared = await prepare();
    const { url, traffic } = await serveFolder(shared);
    for (const [number, most] of [
      [150, 1],
      [2345, 1],
      [3000, 2],
      [4999, 1],
    ]) {
      const index = await openIndex(join(shared, 'cluster.idx'), { shardsAt: url });
      traffic.requests = 0;
      expect(await index.lookup(fieldsOf(lines[number]).url, { dialect: 'pywb' }).toArray()).toHaveLength(1);
      expect(traffic.requests).toBe(most);
      await index.close();
    }
  });

  test('with a summary of 100 MB transfers under 1 MB, cold', async () => {
    const shared = await prepare();
    const filler = (from) =>
      Array.from(
        { length: 500_000 },
        (_, i) => `${from}${String(i).padStart(60, '0')})/ 20200101000000\tcdx-00000.gz\t${i}\t1\t1\n`,
      ).join('');
    writeFileSync(
      join(shared, 'cluster.idx'),
      filler('a') + readFileSync(join(shared, 'cluster.idx'), 'utf8') + filler('z'),
    );
    const { url, traffic } = await serveFolder(shared);
    const index = await openPortably(`${url}/cluster.idx`);
    expect(await index.lookup(fieldsOf(lines[2345]).url, { dialect: 'pywb' }).toArray()).toHaveLength(1);
    expect(traffic.bytes).toBeLessThan(1e6);
  });

  test('may not send its reader to another origin', async () => {
    const shared = await prepare();
    const [own, other] = [await serveFolder(shared), await serveFolder(shared)];
    writeFileSync(
      join(shared, 'cluster.loc'),
      readFileSync(join(shared, 'cluster.loc'), 'utf8').replaceAll('\t', `\t${other.url}/`),
    );
    const index = await openIndex(`${own.url}/cluster.idx`);
    await expect(index.scan().first()).rejects.toThrow(/on another origin/);
    expect(other.traffic.requests).toBe(0);
  });
});
