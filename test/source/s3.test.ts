import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { listFolder, openSource } from '../../src/node/locations.js';
import { s3Endpoint } from '../../src/node/remote/s3.js';
import { gzipped, record } from '../support/archives.js';
import { filesBelow, folderWith, start, surtkit } from '../support/files.js';
import { listening, serveFolder } from '../support/http.js';

const listing = (keys, more = '') =>
  `<ListBucketResult>${keys.map((key) => `<Contents><Key>${key}</Key></Contents>`).join('')}${more}</ListBucketResult>`;
const refusal = (code) => `<Error><Code>${code}</Code><Message>text</Message></Error>`;

beforeEach(() => {
  for (const name of ['ENDPOINT_URL', 'ENDPOINT_URL_S3', 'REGION', 'DEFAULT_REGION']) vi.stubEnv(`AWS_${name}`, '');
  for (const name of ['ACCESS_KEY_ID', 'SECRET_ACCESS_KEY', 'SESSION_TOKEN']) vi.stubEnv(`AWS_${name}`, 'invented');
});
afterEach(() => void vi.unstubAllEnvs());

describe('a listing', () => {
  /** Gives the answers in turn, and returns the requests. */
  async function answering(...answers) {
    const requests = [];
    const url = await listening((request, response) => {
      requests.push(request);
      answers.shift()(response);
    });
    vi.stubEnv('AWS_ENDPOINT_URL', url);
    return requests;
  }
  const whole = (response) => response.end(listing(['p/a&amp;b']));

  test.each([
    ['SlowDown', (response) => response.writeHead(503).end(refusal('SlowDown'))],
    ['RequestTimeout', (response) => response.writeHead(400).end(refusal('RequestTimeout'))],
    ['a broken body', (response) => response.write('<ListBucketResult>', () => response.destroy())],
    ['a body that ends early', (response) => response.end('<ListBucketResult><Contents><Key>p/a')],
    ['a 307', (response) => response.writeHead(307, { location: '/moved?list-type=2' }).end()],
  ])('outlasts %s', async (_, fault) => {
    const requests = await answering(fault, whole);
    expect(await listFolder('s3://b/p/', {})).toEqual(['s3://b/p/a&b']);
    expect(requests[1].headers.authorization).toMatch(/^AWS4-HMAC-SHA256 /);
  });

  test('takes no credential along a redirect to another origin', async () => {
    const other = vi.fn((_, response) => whole(response));
    const location = await listening(other);
    await answering((response) => response.writeHead(307, { location }).end());
    expect(await listFolder('s3://b/p/', {})).toEqual(['s3://b/p/a&b']);
    expect(JSON.stringify(other.mock.calls[0][0].headers)).not.toContain('invented');
  });

  test("names S3's code", async () => {
    await answering((response) => response.writeHead(400).end(refusal('ExpiredToken')));
    await expect(listFolder('s3://b/p/', {})).rejects.toMatchObject({
      status: 400,
      message: 's3://b/p/: the server answered 400 (ExpiredToken)',
    });
  });

  test('is followed over its pages, without hidden keys and folder marks', async () => {
    const next = '<IsTruncated>true</IsTruncated><NextContinuationToken>t+1</NextContinuationToken>';
    const requests = await answering(
      (response) => response.end(listing(['.p/', '.p/._a', '.p/.git/x', '.p/a.b'], next)),
      (response) => response.end(listing(['.p/a/', '.p/a/c'])),
    );
    expect(await listFolder('s3://b/.p/', {})).toEqual(['s3://b/.p/a/c', 's3://b/.p/a.b']);
    expect(requests[1].url).toContain('continuation-token=t%2B1');
  });

  test('that cannot be continued is an error', async () => {
    await answering((response) => response.end(listing(['p/a'], '<IsTruncated>true</IsTruncated>')));
    await expect(listFolder('s3://b/p/', {})).rejects.toThrow(/only a part/);
  });
});

test.each([
  ['eu-west-1', { AWS_ENDPOINT_URL: '' }, 'https://s3.eu-west-1.amazonaws.com'],
  ['cn-north-1', {}, 'https://s3.cn-north-1.amazonaws.com.cn'],
  ['auto', { AWS_ENDPOINT_URL_S3: '', AWS_ENDPOINT_URL: 'http://a.test/' }, 'http://a.test'],
  ['auto', { AWS_ENDPOINT_URL_S3: 'http://b.test', AWS_ENDPOINT_URL: 'http://a.test' }, 'http://b.test'],
])('the region %s with %j is at %s', (region, env, endpoint) => {
  expect(s3Endpoint(region, env)).toBe(endpoint);
});

test("a bucket's region is found once", async () => {
  const regions = [];
  const fetch = async (url, { headers }) => {
    const region = new URL(url).hostname.split('.')[1];
    regions.push(region);
    expect(headers.authorization).toContain(`/${region}/s3/`);
    if (region === 'eu-west-1') return new Response('x', { status: 206, headers: { 'content-range': 'bytes 0-0/1' } });
    return new Response(refusal('PermanentRedirect'), { status: 301, headers: { 'x-amz-bucket-region': 'eu-west-1' } });
  };
  const read = async (key) => (await openSource(`s3://elsewhere/${key}`, { fetch })).read(0, 1);
  await Promise.all([read('a'), read('b')]);
  expect(regions.splice(0).sort()).toEqual(['eu-west-1', 'eu-west-1', 'us-east-1', 'us-east-1']);
  await read('c');
  expect(regions).toEqual(['eu-west-1']);
});

test('a prefix with subfolders and hidden keys is indexed and read like a local folder', async () => {
  const page = (name) => gzipped([record({ url: `http://${name}.example/`, body: name })]);
  const root = folderWith({
    'b/p/._top.warc.gz': 'not an archive',
    'b/p/top.warc.gz': page('top'),
    'b/p/2020/deep/only.warc.gz': page('only'),
    'b/p/2020/same.warc.gz': page('first'),
    'b/p/2021/same.warc.gz': page('second'),
  });
  const { url } = await serveFolder(root);
  const keys = filesBelow(root).map((path) => relative(join(root, 'b'), path));
  const endpoint = await listening((request, response) => {
    if (request.url.includes('list-type')) response.end(listing(keys.sort()));
    else response.writeHead(307, { location: url + request.url }).end();
  });
  const env = { AWS_ENDPOINT_URL: endpoint };
  const index = join(folderWith(), 'i.cdxj');
  expect(await start(['index', 's3://b/p/', '-o', index], { env }).done).toMatchObject({ status: 0 });
  expect(readFileSync(index, 'utf8')).toBe(surtkit(['index', join(root, 'b/p')]).stdout);
  for (const name of ['top', 'only', 'first', 'second']) {
    const result = await start(['get', index, `${name}.example`, '--archives', 's3://b/p/'], { env }).done;
    expect(result).toEqual({ status: 0, stdout: name, stderr: '' });
  }
});
