import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { record } from '../support/archives.js';
import { fileWith, folderWith } from '../support/files.js';
import { line } from '../support/indexes.js';
import { serving } from '../support/server.js';

const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 100 });
const becomes = (server, status) => eventually(async () => expect((await server.get('/health')).status).toBe(status));

test('health fails for as long as an outdated index answers', async () => {
  const folder = folderWith({ 'a.cdxj': line('http://a.com/', '2019') });
  const server = await serving(join(folder, 'a.cdxj'));
  for (const [text, status] of [
    ['junk\n', 503],
    [line('http://a.com/', '2020'), 200],
  ]) {
    writeFileSync(join(folder, 'next'), text);
    renameSync(join(folder, 'next'), join(folder, 'a.cdxj'));
    await becomes(server, status);
    expect((await server.get('/metrics')).body).toContain(`\nsurtkit_stale ${status === 503 ? 1 : 0}\n`);
  }
});

test('health fails if archives cannot be indexed, but not for a file that is no archive', async () => {
  vi.stubEnv('XDG_CACHE_HOME', folderWith());
  const sound = await serving(folderWith({ 'x.warc': record(), 'bad.warc': 'no archive' }));
  expect(await sound.get('/health')).toMatchObject({ status: 200, body: expect.stringContaining('degraded') });
  vi.stubEnv('XDG_CACHE_HOME', fileWith('no-folder', ''));
  const { status, body } = await (await serving(folderWith({ 'x.warc': record() }))).get('/health');
  expect([status, JSON.parse(body)]).toMatchObject([503, { status: 'degraded', stale: true }]);
});
