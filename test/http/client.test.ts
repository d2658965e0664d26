import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { HttpClient } from '../../src/http/client.js';
import { backoff, retryAfterOf } from '../../src/http/retry.js';
import { nodeClient } from '../../src/node/remote/remote.js';
import { ROOT, toArray } from '../support/files.js';
import { listening } from '../support/http.js';

const textOf = async (reply) => Buffer.concat(await toArray(reply.body)).toString();
const get = (client, url, request = {}) => client.request({ name: 'file', url }, request, textOf);

describe('waiting', () => {
  const DATE = 'Sun, 06 Nov 1994 08:49:37 GMT';

  test.each([
    ['5', 5000],
    ['Sun, 06 Nov 1994 08:49:47 GMT', 10_000],
    ['Sunday, 06-Nov-94 08:49:47 GMT', 10_000],
    ['Sun Nov  6 08:49:47 1994', 10_000],
    ['Sun, 06 Nov 1994 08:00:00 GMT', 0],
    ['-5', 0],
    ['soon', 0],
    [undefined, 0],
  ])('Retry-After: %s is %d ms', (value, wait) => {
    expect(retryAfterOf({ header: (name) => ({ date: DATE, 'retry-after': value })[name] })).toBe(wait);
  });

  test('backoff doubles up to 30 s, and differs between clients', () => {
    for (const [failures, longest] of [
      [1, 250],
      [4, 2000],
      [9, 30_000],
      [5000, 30_000],
    ]) {
      const waits = Array.from({ length: 50 }, () => backoff(failures));
      expect(Math.min(...waits)).toBeGreaterThanOrEqual(longest / 2);
      expect(Math.max(...waits)).toBeLessThanOrEqual(longest);
      expect(new Set(waits).size).toBeGreaterThan(1);
    }
  });

  const throttling = (status, seconds) =>
    vi
      .fn(async () => new Response('done'))
      .mockResolvedValueOnce(new Response('', { status, headers: { 'retry-after': seconds } }));

  test.each([429, 503])('after %d nothing is sent until Retry-After has passed', async (status) => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const fetch = throttling(status, '5');
    const answer = get(new HttpClient({ fetch }), 'http://server.invalid/');
    await vi.advanceTimersByTimeAsync(4999);
    expect(fetch).toHaveBeenCalledTimes(1);
    await vi.advanceTimersByTimeAsync(300);
    expect(await answer).toBe('done');
  });

  test('a wait of an hour is an error at once', async () => {
    await expect(
      get(new HttpClient({ fetch: throttling(429, '3600') }), 'http://server.invalid/'),
    ).rejects.toMatchObject({
      status: 429,
      message: expect.stringContaining('a wait of 3600 s'),
    });
  });

  test('a signal ends a wait', async () => {
    const client = new HttpClient({ fetch: throttling(429, '200'), signal: AbortSignal.timeout(20) });
    await expect(get(client, 'http://server.invalid/')).rejects.toMatchObject({ name: 'TimeoutError' });
  });

  test('a fetch that ignores its signal still times out', async () => {
    const client = new HttpClient({ fetch: () => new Promise(() => undefined), timeout: 20, retries: 0 });
    await expect(get(client, 'http://server.invalid/')).rejects.toThrow('no answer within 0.02 s');
  });
});

describe.each([
  ['in Node', nodeClient],
  ['over fetch', (options) => new HttpClient(options)],
])('the client %s', (_, clientWith) => {
  test('names itself and its version, unless told otherwise', async () => {
    const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
    const url = await listening((request, response) => response.end(request.headers['user-agent']));
    expect(await get(clientWith({}), url)).toBe(`surtkit/${version}`);
    expect(await get(clientWith({ headers: { 'User-Agent': 'mine' } }), url)).toBe('mine');
  });

  test.each([
    [403, 'unreadable', 1],
    [404, 'not-found', 1],
    [503, 'unreadable', 2],
  ])('puts the status %d on its error', async (status, code, tries) => {
    const handler = vi.fn((_, response) => response.writeHead(status).end('no'));
    const url = await listening(handler);
    await expect(get(clientWith({ retries: 1 }), url)).rejects.toMatchObject({ status, code, file: 'file' });
    expect(handler).toHaveBeenCalledTimes(tries);
    expect(await get(clientWith({}), url, { accepts: () => true })).toBe('no');
  });

  test.each([
    ['breaks off', (request) => request.socket.destroy()],
    ['stalls', () => undefined],
  ])('asks again if a body %s', async (_, fail) => {
    let count = 0;
    const url = await listening((request, response) => {
      if (count++ > 0) response.end('whole');
      else response.write('wh', () => fail(request));
    });
    expect(await get(clientWith({ timeout: 500 }), url)).toBe('whole');
  });

  test.each([
    [{ 'X-Key': 'k' }, 'k'],
    [undefined, undefined],
  ])('takes a login and the headers %j along a redirect only within the origin', async (headers, key) => {
    const seen = [];
    const note = ({ url, headers }) => seen.push([url, headers['x-key'], headers.authorization, headers.range]);
    const other = await listening((request, response) => {
      note(request);
      response.end('there');
    });
    const own = await listening((request, response) => {
      note(request);
      response.writeHead(307, { location: request.url === '/a' ? '/b' : `${other}/c` }).end();
    });
    const range = 'bytes=0-9';
    const url = `${own.replace('//', '//me:pw@')}/a`;
    expect(await get(clientWith({ headers }), url, { headers: { range } })).toBe('there');
    const login = `Basic ${btoa('me:pw')}`;
    expect(seen).toEqual([
      ['/a', key, login, range],
      ['/b', key, login, range],
      ['/c', undefined, undefined, range],
    ]);
  });

  test.each([
    ['/again', /more than 20 redirects/],
    ['data:,text', /no HTTP URL/],
  ])('refuses a redirect to %s', async (location, message) => {
    const url = await listening((_, response) => response.writeHead(302, { location }).end());
    await expect(get(clientWith({ headers: { 'x-key': 'k' } }), url)).rejects.toThrow(message);
  });
});

test.each([{ 'a secret': 'x' }, { key: 'secret\r\nmore: 1' }, { Range: 'secret' }, new Headers({ key: 'secret' })])(
  'the headers %j are refused, and not quoted',
  (headers) => {
    expect(() => new HttpClient({ headers })).toThrow(
      expect.objectContaining({ code: 'bad-option', message: expect.not.stringContaining('secret') }),
    );
  },
);
