import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createHandler } from '../../src/node.js';
import { linesOf, start } from '../support/files.js';
import { indexOf, line } from '../support/indexes.js';
import { get, serving } from '../support/server.js';

const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 100 });
const FOUND = 'surtkit_requests_total{route="/cdx",status="200"}';

function samplesOf(text) {
  const samples = linesOf(text).filter((row) => !/^# (?:HELP|TYPE) \w+ \S/.test(row));
  for (const sample of samples) expect(sample).toMatch(/^\w+(?:\{\w+="[^"]*"(?:,\w+="[^"]*")*\})? [\d.e-]+$/);
  return Object.fromEntries(samples.map((sample) => sample.split(' ')).map(([name, value]) => [name, Number(value)]));
}

test('requests are counted by route and status, under labels that no client chooses', async () => {
  const server = await serving(indexOf([line('http://a.com/')]));
  const paths = ['/cdx?url=a.com', '/cdx?url=b.com', '/cdx', '/cdx/search/cdx?url=a.com', '/web/2020/http://b.com/'];
  for (const path of [...paths, '/secret', '/cdx/secret', '/website']) await server.get(path);
  const { body, headers } = await server.get('/metrics');
  expect(headers['content-type']).toContain('version=0.0.4');
  expect(body).not.toContain('secret');
  expect(samplesOf(body)).toMatchObject({
    [FOUND]: 2,
    'surtkit_requests_total{route="/cdx",status="400"}': 1,
    'surtkit_requests_total{route="/cdx/search/cdx",status="200"}': 1,
    'surtkit_requests_total{route="/web",status="404"}': 1,
    'surtkit_requests_total{route="other",status="404"}': 3,
    'surtkit_request_duration_seconds_bucket{route="/cdx",le="+Inf"}': 3,
    'surtkit_request_duration_seconds_count{route="/cdx"}': 3,
    surtkit_workers: 1,
    surtkit_stale: 0,
  });
});

test('a handler counts what comes through fetch', async () => {
  const handler = await createHandler(indexOf([line('http://a.com/')]));
  onTestFinished(() => handler.close());
  await handler.fetch(new Request('http://any/cdx?url=a.com'));
  expect(samplesOf(await (await handler.fetch(new Request('http://any/metrics'))).text())[FOUND]).toBe(1);
});

test.skipIf(process.platform !== 'linux')('every worker tells the sum of all, also after one has died', async () => {
  const { child, output } = start(['serve', indexOf([line('http://a.com/')]), '--port', '0', '--workers', '2']);
  onTestFinished(() => void child.kill('SIGKILL'));
  const base = await eventually(() => /serving at (\S+)/.exec(output.stderr)[1]);
  const scrape = async () => samplesOf((await get(base, '/metrics')).body);
  for (let i = 0; i < 7; i++) await get(base, '/cdx?url=a.com');
  for (let i = 0; i < 2; i++) expect(await scrape()).toMatchObject({ [FOUND]: 7, surtkit_workers: 2 });
  process.kill(parseInt(readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8')), 'SIGKILL');
  await eventually(() => expect(output.stderr).toContain('a worker has died'));
  await eventually(async () => expect(await scrape()).toMatchObject({ [FOUND]: 7, surtkit_workers: 2 }));
});
