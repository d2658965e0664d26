import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { AwsClient } from 'aws4fetch';
import { build } from 'esbuild';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { gzipped, indexed, noise, pages, record } from '../support/archives.js';
import { folderWith, linesOf, ROOT, surtkit } from '../support/files.js';
import { listening, serveFolder } from '../support/http.js';
import { indexOf, manyLines } from '../support/indexes.js';
import { openPage } from './programs.js';

const NAME = 'a b+é.warc.gz';
const folder = folderWith({
  [NAME]: gzipped([
    ...pages(200),
    record({ url: 'http://a.com/', body: noise(5 << 20) }),
    record({ url: 'http://b.com/' }),
  ]),
});

test('a server that keeps dropping connections is read to the end', async () => {
  let count = 0;
  const { url, traffic } = await serveFolder(folder, (request, response, bytes) => {
    if (++count % 4 === 0) return request.socket.destroy();
    return bytes.length > 300_000 && (response.write(bytes.subarray(0, 300_000), () => request.socket.destroy()), true);
  });
  expect(await indexed(`${url}/${encodeURIComponent(NAME)}`, { threads: 1 })).toEqual(await indexed(folder));
  expect(traffic.requests).toBeGreaterThan(20);
});

test('across origins a browser gets every line or an error, whatever it is not shown', async () => {
  const site = folderWith({ 'index.html': '<script type="module" src="bundle.js"></script>' });
  const stdin = {
    contents: `import { openIndex } from 'surtkit'; globalThis.openIndex = openIndex;`,
    resolveDir: ROOT,
  };
  await build({ stdin, bundle: true, format: 'esm', outfile: join(site, 'bundle.js') });
  const page = await openPage();
  await page.goto(`${(await serveFolder(site)).url}/index.html`);
  const countAt = (url, options = {}) =>
    page.evaluate(
      `openIndex('${url}/i.cdxj', ${JSON.stringify({ retries: 0, ...options })})
        .then((index) => index.scan().toArray()).then((all) => all.length, (error) => error.message)`,
    );

  const text = readFileSync(indexOf(manyLines(3000)));
  const shared = folderWith({ 'i.cdxj': text });
  const keys = new Set();
  const serving = async (headSize, encode = () => false) => {
    const { url } = await serveFolder(shared, (request, response, bytes) => {
      keys.add(request.headers['x-key']);
      response.setHeader('access-control-allow-origin', '*').setHeader('cache-control', 'no-store');
      if (request.method === 'HEAD') return response.writeHead(200, { 'content-length': headSize }).end();
      return encode(response, bytes);
    });
    return url;
  };
  const withoutSize = await serving(text.length);
  const compress = (response, bytes) =>
    response
      .setHeader('content-encoding', 'gzip')
      .setHeader('content-length', gzipSync(bytes).length)
      .end(gzipSync(bytes));
  expect(await countAt(withoutSize)).toBe(3000);
  expect(await countAt(await serving(gzipSync(text).length))).toMatch(/does not say how large/);
  // Chromium itself drops an encoded range.
  expect(await countAt(await serving(text.length, compress))).toMatch(/Content-Encoding|connection failed/);

  const redirecting = await listening((request, response) => {
    response.setHeader('access-control-allow-origin', '*').setHeader('access-control-allow-headers', '*');
    response.writeHead(request.method === 'OPTIONS' ? 204 : 307, { location: withoutSize + request.url }).end();
  });
  expect(await countAt(redirecting)).toBe(3000);
  expect(await countAt(redirecting, { headers: { 'x-key': 'secret' } })).toMatch(/name the final URL/);
  expect([...keys]).toEqual([undefined]);
});

describe('MinIO', () => {
  const login = { accessKeyId: 'tester', secretAccessKey: 'very-secret-key' };
  let minio, anonymous, env;

  beforeAll(async () => {
    const probe = createServer().listen(0, '127.0.0.1');
    await once(probe, 'listening');
    const address = `127.0.0.1:${probe.address().port}`;
    probe.close();
    const settings = {
      MINIO_ROOT_USER: login.accessKeyId,
      MINIO_ROOT_PASSWORD: login.secretAccessKey,
      MINIO_BROWSER: 'off',
      MINIO_UPDATE: 'off',
    };
    minio = spawn('minio', ['server', folderWith(), '--address', address], {
      env: { ...process.env, ...settings },
      stdio: 'ignore',
    });
    const client = new AwsClient({ ...login, service: 's3', region: 'us-east-1' });
    const put = async (path, body) =>
      expect((await client.fetch(`http://${address}/${path}`, { method: 'PUT', body })).ok).toBe(true);
    await vi.waitFor(() => put('private'), { timeout: 60_000, interval: 200 });
    await put('public');
    await put(
      'public?policy',
      JSON.stringify({
        Version: '2012-10-17',
        Statement: [{ Effect: 'Allow', Principal: '*', Action: 's3:GetObject', Resource: 'arn:aws:s3:::public/*' }],
      }),
    );
    surtkit(['index', folder, '-o', join(folder, 'index.idx'), '-l', '10']);
    for (const bucket of ['private', 'public'])
      for (const name of readdirSync(folder))
        await put(`${bucket}/crawl/${encodeURIComponent(name)}`, readFileSync(join(folder, name)));
    await put('private/nested/._a.warc.gz', 'not an archive');
    await put('private/nested/2020/a.warc.gz', gzipped([record({ url: 'http://c.com/' })]));
    anonymous = { PATH: process.env.PATH, AWS_ENDPOINT_URL: `http://${address}` };
    env = { ...anonymous, AWS_ACCESS_KEY_ID: login.accessKeyId, AWS_SECRET_ACCESS_KEY: login.secretAccessKey };
  });
  afterAll(() => void minio.kill('SIGKILL'));

  test('an object or a prefix is indexed like a file', () => {
    const { stdout } = surtkit(['index', join(folder, NAME)]);
    expect(linesOf(stdout)).toHaveLength(202);
    for (const location of [`s3://private/crawl/${NAME}`, 's3://private/crawl/'])
      expect(surtkit(['index', location], { env })).toMatchObject({ status: 0, stdout });
    expect(surtkit(['index', `s3://public/crawl/${NAME}`], { env: anonymous })).toMatchObject({ status: 0, stdout });
  });

  test('a ZipNum is searched, and the page fetched', () => {
    expect(surtkit(['get', 's3://private/crawl/index.idx', 'b.com'], { env })).toEqual({
      status: 0,
      stdout: 'hello',
      stderr: '',
    });
  });

  test('an archive in a subfolder is indexed, and found again', () => {
    const index = join(folderWith(), 'index.cdxj');
    expect(surtkit(['index', 's3://private/nested/', '-o', index], { env }).status).toBe(0);
    expect(surtkit(['get', index, 'c.com', '--archives', 's3://private/nested/'], { env }).stdout).toBe('hello');
  });

  test('a header of the user is signed too', () => {
    const args = ['lookup', 's3://private/crawl/index.idx', 'b.com', '--header', 'x-amz-request-payer: requester'];
    expect(surtkit(args, { env })).toMatchObject({ status: 0, stderr: '' });
  });

  test('a refusal names the object and no credential', () => {
    for (const [tried, code] of [
      [anonymous, 'AccessDenied'],
      [{ ...env, AWS_SECRET_ACCESS_KEY: 'wrong-secret' }, 'SignatureDoesNotMatch'],
    ]) {
      expect(surtkit(['index', `s3://private/crawl/${NAME}`], { env: tried })).toEqual({
        status: 2,
        stdout: '',
        stderr: `surtkit: s3://private/crawl/${NAME}: the server answered 403 (${code})\n`,
      });
    }
  });
});
