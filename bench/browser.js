// Indexes the same File in one Chromium page with surtkit and with warcio.js.
import { once } from 'node:events';
import { createReadStream, createWriteStream } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { build } from 'esbuild';
import { chromium } from 'playwright-core';
import { indexArchives } from 'surtkit/node';
import { shell } from './measure.js';

const SIZE = 100e6;

const PAGE = `import { indexArchives } from 'surtkit';
import { CDXIndexer } from 'warcio';
const indexers = {
  surtkit: (file) => indexArchives([file]),
  'warcio.js': (file) => new CDXIndexer().iterIndex([{ filename: file.name, reader: file.stream() }]),
};
globalThis.measure = async (name) => {
  gc();
  const start = performance.now();
  let count = 0;
  let peak = 0;
  for await (const capture of indexers[name](document.querySelector('input').files[0])) {
    if (capture.status) count++;
    if (count % 200 === 0) peak = Math.max(peak, performance.memory.usedJSHeapSize);
  }
  const seconds = (performance.now() - start) / 1000;
  return { count, seconds, cpuSeconds: seconds, megabytes: peak / 1e6 };
};`;

/** Copies the whole records of about the first 100 MB. */
async function copyStart(archive, path) {
  let end = Infinity;
  for await (const { offset } of indexArchives(archive)) {
    if (offset < SIZE) continue;
    end = offset - 1;
    break;
  }
  await pipeline(createReadStream(archive, { end }), createWriteStream(path));
}

/** Each run has a new browser, so that it pays for compiling as a visitor does. Memory is the page's JavaScript heap. */
async function measureInPage(name, script, path) {
  const server = createServer((_, response) =>
    response.setHeader('content-type', 'text/html').end('<input type=file>'),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? shell('command -v chromium'),
    args: ['--enable-precise-memory-info', '--js-flags=--expose-gc'],
  });
  try {
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    await page.addScriptTag({ content: script });
    await page.locator('input').setInputFiles(path);
    return await page.evaluate(`measure('${name}')`);
  } finally {
    await browser.close();
    server.close();
  }
}

export const withGoals = {
  'browser/crawl': async ({ inputs, scratch }) => {
    const path = join(scratch, 'start.warc.gz');
    await copyStart(await inputs.file('crawl.warc.gz'), path);
    const { outputFiles } = await build({ stdin: { contents: PAGE, resolveDir: '.' }, bundle: true, write: false });
    const program = (name) => ({ name, measure: () => measureInPage(name, outputFiles[0].text, path) });
    return { programs: [program('warcio.js'), { ...program('surtkit'), goals: { 'warcio.js': 1.5 } }] };
  },
};
