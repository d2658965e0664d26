import { AwsClient } from 'aws4fetch';
import { SurtkitError } from '../../errors.js';
import type { RemoteOptions, Send } from '../http.js';

const XML_ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

/** Requests to one object, or with `query` to its bucket. They are signed if the environment holds credentials. */
export function sendToS3(location: string, query = ''): Send {
  const { env } = process;
  const [bucket, ...segments] = location.slice('s3://'.length).split('/');
  const endpoint = env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL;
  const {
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
    AWS_SESSION_TOKEN: sessionToken,
  } = env;
  const client =
    accessKeyId && secretAccessKey && new AwsClient({ accessKeyId, secretAccessKey, sessionToken, service: 's3' });
  let region = env.AWS_REGION || env.AWS_DEFAULT_REGION || 'us-east-1';
  if (!/^[\w.-]+$/.test(bucket) || segments.some((segment) => segment === '..' || segment === '.')) {
    throw new SurtkitError('bad-option', 'not a usable S3 location; write s3://BUCKET/KEY', { file: location });
  }

  const send: Send = async (init) => {
    const root = endpoint?.replace(/\/$/, '') ?? `https://s3.${region}.amazonaws.com`;
    const url = [root, bucket, ...segments.map(encodeURIComponent)].join('/') + query;
    const options = { ...init, redirect: 'manual' } as const;
    // Only the headers are taken from the signed request: a copy of a request loses its signal when it is collected.
    const headers = client ? (await client.sign(url, { ...options, aws: { region } })).headers : init.headers;
    return fetch(url, { ...options, headers });
  };
  return async (init) => {
    const response = await send(init);
    const actual = response.headers.get('x-amz-bucket-region');
    if (response.ok || !actual || actual === region || !/^[a-z\d-]+$/.test(actual)) return response;
    region = actual;
    return send(init);
  };
}

/** The locations of all objects below one that ends in `/`. */
export async function listS3(folder: string, { timeout = 30_000 }: RemoteOptions): Promise<string[]> {
  const [bucket, ...segments] = folder.slice('s3://'.length).split('/');
  const locations: string[] = [];
  let token: string | undefined;
  do {
    const query = `?list-type=2&prefix=${encodeURIComponent(segments.join('/'))}${token ? `&continuation-token=${encodeURIComponent(token)}` : ''}`;
    const response = await sendToS3(
      `s3://${bucket}`,
      query,
    )({ headers: {}, signal: AbortSignal.timeout(timeout) }).catch(() => undefined);
    if (!response?.ok)
      throw new SurtkitError('unreadable', `listing failed${response ? ` with status ${response.status}` : ''}`, {
        file: folder,
      });
    const xml = await response.text();
    const valuesOf = (tag: string): string[] =>
      Array.from(xml.matchAll(new RegExp(`<${tag}>([^<]*)`, 'g')), ([, text]) =>
        text.replace(/&(#?)(\w+);/g, (_, isNumber: string, name: string) =>
          isNumber ? String.fromCodePoint(Number(`0${name}`)) : XML_ENTITIES[name],
        ),
      );
    locations.push(...valuesOf('Key').map((key) => `s3://${bucket}/${key}`));
    [token] = valuesOf('NextContinuationToken');
  } while (token);
  return locations;
}
