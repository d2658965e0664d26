import { execFileSync, spawn } from 'node:child_process';
import {
  chmodSync,
  chownSync,
  copyFileSync,
  existsSync,
  mkdtempSync,
  rmSync,
  statSync,
  readdirSync,
  readFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { gzipped, record } from '../support/archives.js';
import { fileWith, folderWith, start, surtkit, textOf } from '../support/files.js';
import { serveFolder } from '../support/http.js';

function archive(number) {
  const urls = Array.from(
    { length: 20 },
    (_, i) => `http://${['a', 'bücher', '日本'][i % 3]}${(number * i) % 17}.example/é😀\uffee/${number}/${i}/`,
  );
  const bytes = gzipped(urls.map((url) => record({ url })));
  return number % 25 === 0 ? bytes.fill(0, 1000, 1100) : bytes;
}

const names = Array.from({ length: 200 }, (_, i) => (i < 2 ? `part ${i}/same name.warc.gz` : `crawl é ${i}.warc.gz`));
const archives = folderWith(Object.fromEntries(names.map((name, i) => [name, archive(i)])));
const listOf = (locations) => fileWith('list.txt', textOf(locations));
const list = listOf(names.map((name) => join(archives, name)));

const SETTINGS = [
  'spark.ui.enabled=false',
  'spark.driver.host=127.0.0.1',
  'spark.driver.bindAddress=127.0.0.1',
].flatMap((setting) => ['--conf', setting]);

const env = {
  ...process.env,
  SPARK_LOCAL_IP: '127.0.0.1',
  SPARK_LOCAL_HOSTNAME: 'localhost',
  SPARK_SCALA_VERSION: '2.13',
};

function cluster(inputs, output, flags, master = 'local-cluster[2,1,1024]') {
  return start(['cluster', inputs, '-o', output, '--master', master, ...flags, '--', ...SETTINGS], { env });
}

const shardsIn = (folder) =>
  readdirSync(folder)
    .filter((name) => name.endsWith('.cdx.gz'))
    .sort();
const linesIn = (folder) =>
  shardsIn(folder)
    .map((name) => gunzipSync(readFileSync(join(folder, name))))
    .join('');

test('two executors give the lines and the damage that one machine does', async () => {
  const [output, report] = [join(folderWith(), 'the index [1]'), join(folderWith(), 'report.json')];
  const alone = surtkit(['index', '--input-list', list, '--report', report]);
  const { status, stderr } = await cluster(list, output, ['--shards', '3', '-l', '50']).done;
  expect(status, stderr).toBe(3);
  expect([shardsIn(output).length, linesIn(output) === alone.stdout]).toEqual([3, true]);
  expect(readFileSync(join(output, 'damage.json'), 'utf8')).toBe(readFileSync(report, 'utf8'));
  expect(readdirSync(output)).toHaveLength(6);
  expect(surtkit(['lookup', join(output, 'cluster.idx'), '*.example']).stdout === alone.stdout).toBe(true);

  const rekeyed = folderWith();
  const inputs = listOf([join(output, 'cluster.idx'), fileWith('again.cdxj', alone.stdout)]);
  expect(
    (
      await cluster(
        inputs,
        rekeyed,
        ['--mode', 'rekey', '--dialect', 'warcio', '--shards', '2', '--batch-size', '8M'],
        'local[2]',
      ).done
    ).status,
  ).toBe(0);
  expect(linesIn(rekeyed) === surtkit(['index', '--input-list', list, '--dialect', 'warcio']).stdout).toBe(true);
});

function executorsBelow(root) {
  const processes = execFileSync('ps', ['-e', '-ww', '-o', 'pid=,ppid=,args='], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((row) => /(\d+) +(\d+) (.*)/.exec(row));
  const below = (pid) =>
    processes.filter(([, , parent]) => parent === pid).flatMap((child) => [child, ...below(child[1])]);
  return below(String(root))
    .filter(([, , , command]) => command.includes('CoarseGrainedExecutorBackend'))
    .map(([, pid]) => Number(pid));
}

test('the same holds when an executor is killed midway, and finished batches are not read again', async () => {
  const opened = new Map();
  let [job, isKilled] = [undefined, false];
  const { url } = await serveFolder(archives, ({ url: path, headers }) => {
    if (headers.range === 'bytes=0-3') opened.set(path, (opened.get(path) ?? 0) + 1);
    if (opened.size === 100 && !isKilled) isKilled = process.kill(executorsBelow(job.child.pid)[0], 'SIGKILL');
  });
  const output = folderWith();
  job = cluster(listOf(names.map((name) => `${url}/${encodeURI(name)}`)), output, [
    '--shards',
    '2',
    '--batch-size',
    '20G',
  ]);
  await vi.waitFor(() => expect(isKilled, job.output.stderr).toBe(true), 300_000);
  const { status, stderr } = await job.done;
  expect([status, stderr]).toEqual([3, expect.stringMatching(/Lost executor/)]);
  expect(linesIn(output) === surtkit(['index', '--input-list', list]).stdout).toBe(true);
  expect([...opened.values()].filter((count) => count > 1).length).toBeLessThanOrEqual(21);
});

test.each([
  ['an archive cannot be opened', [], /surtkit: http.*absent.warc: the server answered 404/],
  ['Node is missing', ['--node', 'no-such-node'], /install Node.js/],
])('nothing is published if %s', async (_, flags, message) => {
  const [{ url }, output] = [await serveFolder(archives), folderWith()];
  const { status, stderr } = await cluster(
    listOf([join(archives, names[5]), `${url}/absent.warc`]),
    output,
    flags,
    'local[2]',
  ).done;
  expect([
    status,
    stderr
      .trim()
      .split('\n')
      .findLast((text) => message.test(text)),
  ]).toEqual([2, expect.stringMatching(/^surtkit: /)]);
  expect([existsSync(join(output, 'cluster.idx')), readdirSync(output)]).toEqual([false, []]);
});

/** Starts a daemon of Spark's standalone cluster, and returns the first match of `ready` in its log. */
function daemon(name, args, ready, options) {
  const command = [`org.apache.spark.deploy.${name}`, '--host', '127.0.0.1', '--webui-port', '0', ...args];
  const child = spawn('spark-class', command, { env, detached: true, ...options });
  onTestFinished(() => void process.kill(-child.pid, 'SIGKILL'));
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log += text));
  return vi.waitFor(() => ready.exec(log)?.[0] ?? expect.fail(log), 120_000);
}

test.skipIf(process.getuid?.() !== 0)('executors may run as another user who can write the output folder', async () => {
  const NOBODY = 65534;
  const home = mkdtempSync(join(tmpdir(), 'surtkit-executor-'));
  const output = mkdtempSync(join(tmpdir(), 'surtkit-shared-'));
  onTestFinished(() => [home, output].forEach((folder) => rmSync(folder, { recursive: true })));
  chownSync(home, NOBODY, NOBODY);
  chownSync(output, 0, NOBODY);
  chmodSync(output, 0o770);
  copyFileSync(process.execPath, join(home, 'node'));

  const master = await daemon('master.Master', ['--port', '0'], /spark:\/\/127\.0\.0\.1:[1-9]\d*/);
  const asNobody = { uid: NOBODY, gid: NOBODY, cwd: home, env: { ...env, HOME: home } };
  await daemon('worker.Worker', ['--work-dir', home, master], /Successfully registered/, asNobody);
  const { url } = await serveFolder(archives);
  const inputs = listOf([`${url}/${encodeURI(names[5])}`]);
  const { status, stderr } = await cluster(inputs, output, ['--node', join(home, 'node')], master).done;
  expect(status, stderr).toBe(0);
  expect(statSync(join(output, shardsIn(output)[0])).uid).toBe(NOBODY);
  expect(linesIn(output)).toBe(surtkit(['index', join(archives, names[5])]).stdout);
  expect(readdirSync(output)).toHaveLength(3);
});

test.each([[['--deploy-mode', 'cluster']], [['--conf', 'spark.submit.deployMode=cluster']]])(
  '%j is refused',
  (options) => {
    expect(surtkit(['cluster', list, '-o', folderWith(), '--', ...options])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('cluster deploy mode is not supported'),
    });
  },
);
