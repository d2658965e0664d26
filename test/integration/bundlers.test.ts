// The packed tarball, as its users meet it: under each bundler, in a page, a service worker, Node, Deno, Jest and tsc.
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { beforeAll, describe, expect, test } from 'vitest';
import { writeIndex } from '../../src/node.js';
import { gzipped, noise, record, zip } from '../support/archives.js';
import { awkward, folderWith, readLines, ROOT } from '../support/files.js';
import { serveFolder } from '../support/http.js';
import { bundlers, viteServiceWorker } from './bundlers.js';
import { openPage, run } from './programs.js';

const project = folderWith({ 'package.json': '{ "type": "module" }' });
const tool = (name) => join(ROOT, 'node_modules/.bin', name);

function source(name, text) {
  const path = join(project, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

/** This needs every part that is loaded late: UTS 46, regular expressions, the reader, zlib, Brotli and charsets. */
const answering = (from) => `import { openIndex, readText } from '${from}';
  async function answer(location) {
    const index = await openIndex(location);
    const [capture] = await index.lookup('http://straße.test/', { filter: 'mime~^text' }).toArray();
    return readText(capture, { index });
  }`;
const ANSWER = 'café';
const serviceWorker = (from) => `${answering(from)}
  addEventListener('message', async ({ source }) => source.postMessage(await answer('site.wacz').catch(String)));`;

beforeAll(async () => {
  const { stdout } = await run('npm', ['pack', '--json', '--ignore-scripts', '--pack-destination', project], {
    cwd: ROOT,
  });
  await run(
    'npm',
    [
      'install',
      '--engine-strict',
      '--prefer-offline',
      '--no-audit',
      `./${JSON.parse(stdout)[0].filename}`,
      'fast-check',
    ],
    { cwd: project },
  );

  const http = 'HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=windows-1252\r\nContent-Encoding: br';
  const body = brotliCompressSync(Buffer.from(ANSWER, 'latin1'));
  const warc = gzipped([record({ url: 'http://straße.test/', http, body })]);
  await writeIndex(source('data.warc.gz', warc), join(project, 'index.cdxj'), { dialect: 'warcio' });
  const index = readFileSync(join(project, 'index.cdxj'));
  source('site.wacz', await zip({ 'archive/data.warc.gz': warc, 'indexes/index.cdx': index }));
  source('plain.cdxj', 'com,example)/ 20200102030405 {"url": "http://example.com/"}\n');
  source(
    'large.warc',
    Buffer.concat(
      Array.from({ length: 310 }, (_, i) => record({ url: `http://a.test/${i}`, body: noise(100_000, i) })),
    ),
  );
  copyFileSync(awkward('dictionary.warc.zst'), join(project, 'a.warc.zst'));
});

/** Opens a page beside a bundle, and counts the gzipped size of the scripts that it loads. */
async function visit(folder, html = '<!DOCTYPE html>') {
  for (const name of ['site.wacz', 'plain.cdxj']) copyFileSync(join(project, name), join(folder, name));
  writeFileSync(join(folder, 'index.html'), html);
  const loaded = { size: 0 };
  const { url } = await serveFolder(folder, (request, _, bytes) => {
    if (request.url.endsWith('.js')) loaded.size += gzipSync(bytes).length;
  });
  const page = await openPage();
  await page.goto(`${url}/index.html`);
  return { page, loaded };
}

const script = (name) => `<script type="module" src="${name}"></script>`;

async function askServiceWorker(page, url, type = 'classic') {
  return page.evaluate(`(async () => {
    await navigator.serviceWorker.register(${url}, { type: '${type}' });
    (await navigator.serviceWorker.ready).active.postMessage('');
    return new Promise((resolve) => (navigator.serviceWorker.onmessage = ({ data }) => resolve(data)));
  })()`);
}

describe.each(Object.entries(bundlers))('%s', (name, bundler) => {
  test('surtkit/lite is at most 12 kB', async () => {
    const entry = source(
      'lite.js',
      `import { surt } from 'surtkit/lite'; globalThis.key = surt('https://www.Bücher.example/a/');`,
    );
    const { page, loaded } = await visit(await bundler.page(entry), script('main.js'));
    expect(await page.evaluate('key')).toBe('example,xn--bcher-kva)/a');
    expect(loaded.size).toBeLessThanOrEqual(12_000);
  });

  test('a page loads under 60 kB for its first lookup, and the rest when it reads', async () => {
    const entry = source(
      'page.js',
      `${answering('surtkit')}
      import { readPayload } from 'surtkit';
      Object.assign(globalThis, { answer, openIndex, readPayload });`,
    );
    const { page, loaded } = await visit(await bundler.page(entry), script('main.js'));
    const found = await page.evaluate(`openIndex('plain.cdxj').then((index) => index.lookup('example.com').toArray())`);
    expect(found).toMatchObject([{ timestamp: '20200102030405' }]);
    expect(loaded.size).toBeLessThan(60_000);
    expect(await page.evaluate(`answer('site.wacz')`)).toBe(ANSWER);
  });

  test('a service worker reads a remote WACZ', async () => {
    const { page } = await visit(
      await bundler.serviceWorker(source('sw.js', serviceWorker('surtkit'))),
      script('main.js'),
    );
    expect(await askServiceWorker(page, `globalThis.workerUrl ?? 'sw.js'`)).toBe(ANSWER);
  });

  test.each(['esm', 'cjs'])('a server in %s indexes and serves, far from node_modules', async (format) => {
    const entry = source(
      'server.js',
      `import { openIndex, serve, writeIndex } from 'surtkit/node';
      import { SurtkitError } from 'surtkit';
      async function main(remote) {
        const { captures } = await writeIndex('large.warc', 'large.cdxj', { threads: 2 });
        const server = await serve('large.cdxj', { port: 0 });
        const line = await (await fetch(new URL('cdx?url=a.test/309', server.url))).text();
        await server.close();
        const found = await (await openIndex(remote)).lookup('http://straße.test/').toArray();
        const zstd = await writeIndex('a.warc.zst', 'zstd.cdxj').then(() => 'works', (error) => error instanceof SurtkitError && error.message);
        console.log(JSON.stringify({ captures, line, found: found.length, zstd }));
      }
      main(process.argv[2]);`,
    );
    const { url } = await serveFolder(project);
    const { stdout } = await run('node', [await bundler.server(entry, format), `${url}/site.wacz`], { cwd: project });
    expect(JSON.parse(stdout)).toEqual({
      captures: 310,
      line: expect.stringMatching(/^test,a\)\/309 /),
      found: 1,
      zstd: expect.stringMatching(/^works$|keep @structured-world\/structured-zstd out of a bundle/),
    });
    expect(readLines(join(project, 'large.cdxj'))).toHaveLength(310);
  });
});

test.each([
  ['surtkit/service-worker', ANSWER],
  ['surtkit', expect.stringMatching(/cannot be loaded: a service worker .* 'surtkit\/service-worker' instead$/)],
])("a service worker that is Vite's input imports %s", async (from, expected) => {
  const { page } = await visit(await viteServiceWorker(source('sw.js', serviceWorker(from))));
  expect(await askServiceWorker(page, `'main.js'`, 'module')).toEqual(expected);
});

test.each([
  ['node', []],
  ['deno', ['run', '--allow-all', '--no-remote']],
])('%s runs every entry point, and they share their errors and indexes', async (program, args) => {
  const entry = source(
    'run.js',
    `${answering('surtkit')}
    import { surt, SurtkitError } from 'surtkit';
    import * as lite from 'surtkit/lite';
    import * as node from 'surtkit/node';
    import * as worker from 'surtkit/service-worker';
    const site = new Blob([process.getBuiltinModule('node:fs').readFileSync('site.wacz')]);
    const index = await openIndex(site);
    const isShared = await Promise.all([lite, node, worker].map(async (entry) => entry.surt('', { dialect: 'none' })).map((key) => key.catch((error) => error instanceof SurtkitError)));
    console.log(JSON.stringify([
      await answer(site),
      await node.readText(await node.bestCapture(index, 'http://straße.test/'), { index }),
      surt('http://straße.test/', { dialect: 'warcio' }),
      node.domainOfKey('uk,co,example,a)/').registeredDomain,
      (await node.writeIndex('large.warc', 'large.cdxj')).captures,
      isShared,
    ]));`,
  );
  const { stdout } = await run(program, [...args, entry], {
    cwd: project,
    env: { ...process.env, DENO_NO_UPDATE_CHECK: '1' },
  });
  expect(JSON.parse(stdout)).toEqual([
    ANSWER,
    ANSWER,
    'test,xn--strae-oqa)/',
    'example.co.uk',
    310,
    [true, true, true],
  ]);
});

test('Jest requires it with no configuration', async () => {
  source('jest/package.json', '{}');
  source(
    'jest/surtkit.test.js',
    `const { surt } = require('surtkit');
    const { bestCapture, openIndex, readText, writeIndex } = require('surtkit/node');
    test('keys, indexing and content', async () => {
      expect([surt('a.com'), require('surtkit/lite').surt('a.com')]).toEqual(['com,a)/', 'com,a)/']);
      await writeIndex('../data.warc.gz', '../jest.cdxj');
      const index = await openIndex('../jest.cdxj');
      expect(await readText(await bestCapture(index, 'http://straße.test/', { filter: 'mime~^text' }), { index })).toBe('${ANSWER}');
      await index.close();
    });`,
  );
  const { stderr } = await run(tool('jest'), [], { cwd: join(project, 'jest') });
  expect(stderr).toContain('1 passed');
});

test.each([
  ['Node without the DOM', ['', '/lite', '/node', '/testing'], { lib: ['es2022'], types: ['node'] }],
  ['a page without Node', ['', '/lite'], { lib: ['es2022', 'dom'], types: [] }],
  ['a service worker', ['/service-worker'], { lib: ['es2022', 'webworker'], types: [] }],
])('the types pass a strict check for %s, from ES modules and CommonJS', async (_, paths, options) => {
  const imports = paths.map((path, i) => `import * as entry${i} from 'surtkit${path}';`).join('\n');
  const code = `${imports}\n// @ts-expect-error\nconst key: number = entry0.surt('a.com');`;
  const typeRoots = [join(ROOT, 'node_modules/@types')];
  const compilerOptions = {
    ...options,
    typeRoots,
    strict: true,
    noEmit: true,
    module: 'node16',
    skipDefaultLibCheck: true,
  };
  const files = [source('types.mts', code), source('types.cts', code)];
  const config = source('types.json', JSON.stringify({ compilerOptions, files }));
  const { stdout, code: status = 0 } = await run(tool('tsc'), ['-p', config]).catch((error) => error);
  expect([stdout, status]).toEqual(['', 0]);
});
