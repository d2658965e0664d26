import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { WARCParser } from 'warcio';
import { expect, test } from 'vitest';
import { indexed, noise } from '../support/archives.js';
import { folderWith } from '../support/files.js';
import { serveFolder } from '../support/http.js';
import { run } from './programs.js';

test.each([
  ['crawl.warc.gz', []],
  ['crawl.warc', ['--no-warc-compression']],
])('warcio finds the right record at every offset of %s, which wget wrote', async (name, flags) => {
  const site = {
    'index.html': '<a href="a b.html">a</a> <img src="large.bin"> <a href="gone">b</a>',
    'a b.html': 'hello',
    'large.bin': noise(3 << 20),
  };
  const [{ url }, cwd] = [await serveFolder(folderWith(site)), folderWith()];
  await expect(
    run('wget', ['-r', '--no-proxy', '--warc-file=crawl', ...flags, `${url}/index.html`], { cwd }),
  ).rejects.toMatchObject({ code: 8 });

  const { captures, damage } = await indexed(join(cwd, name));
  const responses = captures
    .filter(({ status }) => status)
    .map((capture) => `${capture.status} ${capture.url.slice(url.length)}`);
  expect([responses.sort(), damage]).toEqual([
    ['200 /a%20b.html', '200 /index.html', '200 /large.bin', '404 /gone', '404 /robots.txt'],
    [],
  ]);
  for (const { offset, length, status, url: captured } of captures) {
    const record = await WARCParser.parse(
      createReadStream(join(cwd, name), { start: offset, end: offset + length - 1 }),
    );
    expect(record.warcTargetURI).toBe(captured);
    if (status === 200)
      expect(
        Buffer.from(await record.readFully(true)).equals(Buffer.from(site[decodeURI(captured.slice(url.length + 1))])),
      ).toBe(true);
  }
});
