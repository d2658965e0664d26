import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { AwsClient } from 'aws4fetch';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { gzipped, indexed, noise, pages, record } from '../support/archives.js';
import { folderWith, linesOf, surtkit } from '../support/files.js';
import { serveFolder } from '../support/http.js';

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

  test('a refusal names the object and no credential', () => {
    for (const tried of [anonymous, { ...env, AWS_SECRET_ACCESS_KEY: 'wrong-secret' }]) {
      expect(surtkit(['index', `s3://private/crawl/${NAME}`], { env: tried })).toEqual({
        status: 2,
        stdout: '',
        stderr: `surtkit: s3://private/crawl/${NAME}: the server answered 403\n`,
      });
    }
  });
});
