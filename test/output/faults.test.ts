import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { gzipped, noise, pages, record } from '../support/archives.js';
import { CLI, filesBelow, folderWith, inByteOrder, ROOT, runs, start, surtkit, textOf } from '../support/files.js';
import { serveFolder } from '../support/http.js';
import { line, manyLines } from '../support/indexes.js';
import { contentOf } from '../support/outputs.js';

// The inputs are just large enough for a worker thread to start.
const large = (host) => record({ url: `http://${host}/large`, body: noise(1_200_000, host) });
const crawl = (host) => gzipped([...pages(200, host), large(host)], 1);
const inputs = folderWith({
  'a.warc.gz': crawl('a.example'),
  'b.warc.gz': crawl('b.example'),
  'c.warc.gz': crawl('c.example').subarray(0, -100),
  'small/a.warc.gz': gzipped(pages(3, 'old.example')),
  'many.cdxj': textOf(inByteOrder(manyLines(6000))),
  'few.cdxj': textOf([line('http://few.example/dir/')]),
  'urls.txt': textOf(Array.from({ length: 9000 }, (_, i) => `http://host${i}.example/`)),
});
surtkit(['index', 'a.warc.gz', '-o', 'a.cdxj'], { cwd: inputs });

/** `IN` is the folder or URL of the inputs. `before` makes the old outputs. */
const ARCHIVES = 'IN/a.warc.gz IN/b.warc.gz IN/c.warc.gz';
const IN_FOLDER = ['a', 'b', 'c'].map((name) => `o/${name}.warc.gz.cdxj`);
const COMMANDS = [
  {
    before: 'merge IN/few.cdxj -o o.cdxj',
    run: `index ${ARCHIVES} -o o.cdxj --report r.json`,
    outputs: ['o.cdxj', 'r.json'],
  },
  { before: 'merge IN/few.cdxj -o o.idx', run: `index ${ARCHIVES} -o o.idx -l 50 --shard-size 9k`, outputs: ['o.idx'] },
  {
    before: 'index IN/small/a.warc.gz -c data.gz -o o.idx',
    run: `index ${ARCHIVES} -c data.gz -o o.idx`,
    outputs: ['o.idx', 'data.gz'],
  },
  { before: 'merge IN/few.cdxj -o other.cdxj', run: `index ${ARCHIVES} -o o/`, outputs: IN_FOLDER },
  {
    before: 'index IN/a.warc.gz -o o/ -f WARC-Type',
    run: `index ${inputs}/a.warc.gz IN/b.warc.gz IN/c.warc.gz -o o/`,
    outputs: IN_FOLDER,
  },
  {
    before: 'merge IN/few.cdxj -o o.cdxj',
    run: 'merge o.cdxj IN/many.cdxj -o o.cdxj --memory 1M',
    outputs: ['o.cdxj'],
  },
  {
    before: 'merge IN/few.cdxj -o o.idx',
    run: 'merge o.idx IN/many.cdxj -o o.idx --shard-size 30k',
    outputs: ['o.idx'],
  },
  { before: 'merge IN/few.cdxj -o o.parquet', run: 'merge IN/many.cdxj -o o.parquet', outputs: ['o.parquet'] },
  {
    before: 'merge IN/few.cdxj -o o.cdx.gz',
    run: 'rekey o.cdx.gz IN/many.cdxj --dialect warcio -o o.cdx.gz',
    outputs: ['o.cdx.gz'],
  },
  { before: 'merge IN/few.cdxj -o o.csv', run: 'lookup IN/many.cdxj * -o o.csv', outputs: ['o.csv'] },
  { before: 'merge IN/few.cdxj -o o.bin', run: 'get IN/a.cdxj a.example/large -o o.bin', outputs: ['o.bin'] },
  { before: 'merge IN/few.cdxj -o o.json', run: 'stats IN/many.cdxj --by host -o o.json', outputs: ['o.json'] },
  { before: 'merge IN/few.cdxj -o o.json', run: 'sample IN/many.cdxj -o o.json', outputs: ['o.json'] },
  {
    before: 'merge IN/few.cdxj -o o.txt',
    run: `filter-urls ${inputs}/urls.txt --missing-from IN/many.cdxj -o o.txt`,
    outputs: ['o.txt'],
  },
];

const argsOf = (command, place = inputs) => command.split(' ').map((arg) => arg.replace(/^IN/, place));
/** A report names the inputs, which are remote for some faults. */
function fingerprint(path) {
  const content = contentOf(path)?.replace(/"file": ".*\//g, '') ?? 'absent';
  return createHash('sha1').update(content).digest('hex');
}

function copyOf(folder) {
  const copy = folderWith();
  cpSync(folder, copy, { recursive: true });
  return copy;
}

function injecting(kind, calls) {
  return (command, cwd, moment) => {
    const fault = JSON.stringify({ kind, at: Math.floor(moment * calls) });
    const NODE_OPTIONS = `--require ${join(ROOT, 'test/support/inject-fault.cjs')}`;
    return start(argsOf(command), { cwd, env: { ...process.env, NODE_OPTIONS, SURTKIT_FAULT: fault } }).done;
  };
}

/** Spoils one reply, or with `isLasting` every reply from then on. */
function spoiling(spoil) {
  return async (command, cwd, moment, isLasting) => {
    let replies = 0;
    const first = Math.floor(moment * 12);
    const { url } = await serveFolder(inputs, (request, response, bytes) => {
      const isDue = isLasting ? replies >= first : replies === first;
      replies++;
      if (isDue) spoil(response, bytes, request);
      return isDue;
    });
    return start([...argsOf(command, url), '--retries', '1'], { cwd }).done;
  };
}

/** Each runs a command while one thing goes wrong. `moment`, from 0 to 1, says when. */
const FAULTS = {
  'failed write': injecting('failed write', 24),
  'full disk': injecting('full disk', 12),
  'kill between two calls': injecting('kill', 24),
  'dead worker': injecting('dead worker', 5),
  async 'limit on file size'(command, cwd, moment) {
    const script = `ulimit -f ${Math.floor(3000 ** moment)}; exec "$@"`;
    const child = spawn('sh', ['-c', script, 'sh', process.execPath, CLI, ...argsOf(command)], { cwd });
    const [stderr, [status]] = await Promise.all([child.stderr.toArray(), once(child, 'close')]);
    return { status, stderr: stderr.join('') };
  },
  async signal(command, cwd, moment, isHard) {
    const { child, done } = start(argsOf(command), { cwd });
    await Promise.race([done, sleep(moment * 600)]);
    child.kill(isHard ? 'SIGKILL' : 'SIGTERM');
    return done;
  },
  async 'second writer'(command, cwd, moment) {
    const first = start(argsOf(command), { cwd }).done;
    await sleep(moment * 200);
    const [one, other] = await Promise.all([first, start(argsOf(command), { cwd }).done]);
    expect(other.status, other.stderr).toBe(one.status);
    return one;
  },
  'cut reply': spoiling((response, bytes) =>
    response.write(bytes.subarray(0, bytes.length >> 1), () => response.destroy()),
  ),
  'encoded reply': spoiling((response, bytes) => {
    const encoded = gzipSync(bytes);
    response.setHeader('content-encoding', 'gzip').setHeader('content-length', encoded.length).end(encoded);
  }),
  'throttled reply': spoiling((response) => response.writeHead(429, { 'content-length': 0, 'retry-after': 0 }).end()),
};

describe.skipIf(process.platform === 'win32')('while one thing goes wrong, outputs are whole', () => {
  test.each(COMMANDS.map((command, number) => [command.run, command, number]))(
    '%s',
    async (_, { before, run, outputs }, number) => {
      const stateOf = (folder) => outputs.map((name) => fingerprint(join(folder, name)));
      const old = folderWith();
      expect(surtkit(argsOf(before), { cwd: old }).status).toBe(0);
      const undisturbed = copyOf(old);
      const rightStatus = surtkit(argsOf(run), { cwd: undisturbed }).status;
      expect([0, 3]).toContain(rightStatus);
      const [oldState, newState] = [stateOf(old), stateOf(undisturbed)];
      expect(newState[0]).not.toBe(oldState[0]);

      const moments = fc.noBias(fc.nat(999)).map((thousandths) => thousandths / 1000);
      const faults = fc.noBias(fc.constantFrom(...Object.keys(FAULTS)));
      const property = fc.asyncProperty(faults, moments, fc.boolean(), async (fault, moment, variant) => {
        const cwd = copyOf(old);
        const { status, stderr } = await FAULTS[fault](run, cwd, moment, variant);
        const state = stateOf(cwd);
        if (status === 0 || status === 3) {
          expect([status, state], stderr).toEqual([rightStatus, newState]);
        } else {
          expect([2, 143, null], stderr).toContain(status);
          for (const [i, content] of state.entries()) expect([oldState[i], newState[i]], outputs[i]).toContain(content);
        }
        if (status === 2) expect(stderr).toMatch(/^surtkit: /m);
        expect(stderr).not.toContain('internal error');
        if (status !== null) expect(filesBelow(cwd).filter((path) => path.endsWith('.tmp'))).toEqual([]);
        rmSync(cwd, { recursive: true });
      });
      await fc.assert(property, { ...runs(5), seed: fc.readConfigureGlobal().seed + number, endOnFailure: true });
    },
  );
});
