import { collectBytes } from '../../core/bytes.js';
import { SurtkitError } from '../../core/errors.js';
import type { HttpClient, Refusal, Resource } from '../../http/client.js';
import type { HeaderFields } from '../../http/options.js';
import { TransientFailure } from '../../http/retry.js';
import type { HttpReply } from '../../http/transport.js';

const XML_ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };
/** A page of a listing has at most 1,000 keys of 1 KiB each. */
const MAX_XML_SIZE = 16 << 20;
const REGION = /^[a-z\d-]+$/;
const AWS_S3_HOST = /(?:^|\.)s3(?:[.-][a-z\d-]+)?\.amazonaws\.com(?:\.cn)?$/;

/** The regions that buckets turned out to be in, by endpoint and bucket. */
const foundRegions = new Map<string, string>();

const customEndpoint = (env: NodeJS.ProcessEnv): string | undefined =>
  (env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL || undefined)?.replace(/\/+$/, '');

export function s3Endpoint(region: string, env: NodeJS.ProcessEnv): string {
  return customEndpoint(env) ?? `https://s3.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
}

async function xmlOf(reply: HttpReply, name: string): Promise<string> {
  return new TextDecoder().decode(await collectBytes(reply.body, MAX_XML_SIZE, name));
}

function valuesOf(tag: string, xml: string): string[] {
  const unescape = (entity: string, hash: string, name: string): string =>
    hash ? String.fromCodePoint(Number(`0${name}`)) : (XML_ENTITIES[name] ?? entity);
  const elements = xml.matchAll(new RegExp(`<${tag}>([^<]*)`, 'g'));
  return Array.from(elements, ([, text]) => text.replace(/&(#?)(\w+);/g, unescape));
}

/** An object, or a query to a bucket. Requests are signed if the environment holds credentials. */
class S3Resource implements Resource {
  readonly #bucketId: string;
  /** The bucket and what follows it in a URL. */
  readonly #path: string;
  /** The region that each request was signed for. A concurrent request may change the bucket's known region. */
  readonly #regionsAsked = new WeakMap<URL, string>();

  constructor(
    readonly name: string,
    bucket: string,
    rest: string,
  ) {
    if (!/^[\w.-]+$/.test(bucket) || /\/\.\.?(?:\/|$)/.test(`/${bucket}${rest}`)) {
      throw new SurtkitError('bad-option', 'not a usable S3 location; write s3://BUCKET/KEY', { file: name });
    }
    const endpoint = customEndpoint(process.env);
    if (endpoint !== undefined && !(/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint))) {
      throw new SurtkitError('bad-option', 'AWS_ENDPOINT_URL must be an http:// or https:// URL', { file: name });
    }
    this.#bucketId = `${endpoint} ${bucket}`;
    this.#path = bucket + rest;
    if (endpoint === undefined && !REGION.test(this.#region)) {
      throw new SurtkitError('bad-option', 'AWS_REGION must be a name such as eu-west-1', { file: name });
    }
  }

  get #region(): string {
    const { env } = process;
    return foundRegions.get(this.#bucketId) ?? (env.AWS_REGION || env.AWS_DEFAULT_REGION || 'us-east-1');
  }

  get url(): string {
    return `${s3Endpoint(this.#region, process.env)}/${this.#path}`;
  }

  /** AWS redirects among its own hosts, where a request must be signed anew. */
  trusts(url: URL): boolean {
    const endpoint = customEndpoint(process.env);
    if (endpoint !== undefined) return url.origin === new URL(endpoint).origin;
    return url.protocol === 'https:' && AWS_S3_HOST.test(url.hostname);
  }

  async sign(url: URL, method: string, headers: HeaderFields): Promise<HeaderFields> {
    const region = this.#region;
    this.#regionsAsked.set(url, region);
    const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = process.env;
    if (!accessKeyId || !secretAccessKey) return {};
    const { AwsV4Signer } = await import('aws4fetch');
    const login = { accessKeyId, secretAccessKey, sessionToken: process.env.AWS_SESSION_TOKEN };
    const signer = new AwsV4Signer({ ...login, url: url.href, method, headers, service: 's3', region });
    const signed: Record<string, string> = {};
    (await signer.sign()).headers.forEach((value, name) => {
      signed[name] = value;
    });
    return signed;
  }

  async explain(reply: HttpReply): Promise<Refusal> {
    const xml = await xmlOf(reply, this.name);
    const code = valuesOf('Code', xml).find((text) => /^[\w.]{1,64}$/.test(text));
    const region = reply.header('x-amz-bucket-region') ?? valuesOf('Region', xml)[0] ?? '';
    const asked = this.#regionsAsked.get(reply.url);
    if (asked === undefined || region === asked || !REGION.test(region)) {
      return { code, isTransient: code === 'RequestTimeout' || code === 'SlowDown' };
    }
    foundRegions.set(this.#bucketId, region);
    return { code, movedTo: this.url };
  }
}

function splitLocation(location: string): { bucket: string; key: string } {
  const [bucket, ...segments] = location.slice('s3://'.length).split('/');
  return { bucket, key: segments.join('/') };
}

export function s3Object(location: string): Resource {
  const { bucket, key } = splitLocation(location);
  return new S3Resource(location, bucket, `/${key.split('/').map(encodeURIComponent).join('/')}`);
}

async function readPage(reply: HttpReply, folder: string): Promise<{ keys: string[]; token: string | undefined }> {
  const xml = await xmlOf(reply, folder);
  if (!/<\/ListBucketResult>\s*$/.test(xml)) throw new TransientFailure('the answer is not a whole listing');
  const token = valuesOf('NextContinuationToken', xml)[0] || undefined;
  if (token === undefined && valuesOf('IsTruncated', xml)[0] === 'true') {
    throw new SurtkitError('unsupported', 'the server lists only a part, and does not support ListObjectsV2');
  }
  return { keys: valuesOf('Key', xml), token };
}

/** Sorts keys in the order of a walk through local folders, where a slash comes before every other character. */
const inFolderOrder = (a: string, b: string): number => (a.replaceAll('/', '\0') < b.replaceAll('/', '\0') ? -1 : 1);

/** Lists the objects under a bucket, or under a prefix that ends in `/`. Hidden files are skipped, as on disk. */
export async function listS3(folder: string, client: HttpClient): Promise<string[]> {
  const { bucket, key: prefix } = splitLocation(folder);
  const keys: string[] = [];
  const usedTokens = new Set<string>();
  let continuation = '';
  for (;;) {
    const query = `?list-type=2&prefix=${encodeURIComponent(prefix)}${continuation}`;
    const page = await client.request(new S3Resource(folder, bucket, query), {}, (reply) => readPage(reply, folder));
    keys.push(...page.keys);
    if (page.token === undefined) break;
    if (usedTokens.has(page.token)) throw new SurtkitError('unreadable', 'the listing never ends', { file: folder });
    usedTokens.add(page.token);
    continuation = `&continuation-token=${encodeURIComponent(page.token)}`;
  }
  const isVisibleFile = (key: string): boolean => !key.endsWith('/') && !/(?:^|\/)\./.test(key.slice(prefix.length));
  return keys
    .filter(isVisibleFile)
    .sort(inFolderOrder)
    .map((key) => `s3://${bucket}/${key}`);
}
