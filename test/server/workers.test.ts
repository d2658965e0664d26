import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serve } from '../../src/node.js';
import { fileWith, start, textOf } from '../support/files.js';
import { indexOf, line } from '../support/indexes.js';
import { get } from '../support/server.js';

const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 100 });
const onLinux = test.skipIf(process.platform !== 'linux');

async function serving(index, ...flags) {
  const server = start(['serve', index, '--port', '0', ...flags]);
  onTestFinished(() => void server.child.kill('SIGKILL'));
  const base = await eventually(() => /serving at (\S+)/.exec(server.output.stderr)[1]);
  const { pid } = server.child;
  const workers = () =>
    readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).map(Number);
  return { ...server, base, workers };
}

onLinux('each core gets a worker by default, and a signal to all of them is one request to stop', async () => {
  const { child, done, workers } = await serving(indexOf([line('http://a.com/')]));
  const cores = availableParallelism();
  expect(workers()).toHaveLength(cores > 1 ? cores : 0);
  for (const pid of [child.pid, ...workers()]) process.kill(pid, 'SIGINT');
  expect(await done).toMatchObject({ status: 0, stderr: expect.not.stringContaining('died') });
});

onLinux('workers that die are replaced on the same port', async () => {
  const row = line('http://a.com/');
  const { base, child, done, workers } = await serving(indexOf([row]), '--workers', '2');
  const killed = workers();
  for (const pid of killed) process.kill(pid, 'SIGKILL');
  await eventually(() => expect(workers().filter((pid) => !killed.includes(pid))).toHaveLength(2));
  await eventually(async () => expect((await get(base, '/cdx?url=a.com')).body).toBe(`${row}\n`));
  child.kill('SIGTERM');
  expect((await done).status).toBe(0);
});

onLinux('a malformed line that every worker meets is reported once', async () => {
  const lines = [line('http://a.com/', '2019'), 'com,a)/ 2020 {"url": ', line('http://a.com/', '2021')];
  const { base, child, done } = await serving(fileWith('a.cdxj', textOf(lines)), '--workers', '2', '--no-log');
  for (let i = 0; i < 6; i++) expect((await get(base, '/cdx?url=a.com')).body).toBe(textOf([lines[0], lines[2]]));
  child.kill('SIGTERM');
  const { status, stderr } = await done;
  expect(stderr.match(/malformed index line/g)).toHaveLength(1);
  expect(status).toBe(3);
});

test('a port that is in use is reported once', async () => {
  const index = indexOf([line('http://a.com/')]);
  const server = await serve(index, { port: 0 });
  onTestFinished(() => server.close());
  const { status, stderr } = await start(['serve', index, '--port', new URL(server.url).port, '--workers', '3']).done;
  expect(stderr.match(/the port is in use/g)).toHaveLength(1);
  expect(status).toBe(2);
});
