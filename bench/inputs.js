import { createHash } from 'node:crypto';
import { closeSync, existsSync, mkdirSync, openSync, renameSync, writeFileSync, writeSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { compress } from '@structured-world/structured-zstd';
import { formatCdxj, surt } from '../dist/index.js';
import { quote, shell } from './measure.js';
import { Web } from './web.js';

const digitsOf = (date) => date.replace(/\D/g, '');
const response = (type, body) =>
  Buffer.concat([
    Buffer.from(`HTTP/1.1 200 OK\r\nServer: bench\r\nContent-Type: ${type}\r\nContent-Length: ${body.length}\r\n\r\n`),
    body,
  ]);

/** A request and its response, as WARC records. */
function exchange(web, type, body, form) {
  const [url, date, id] = [web.url(), web.date(), web.bytes(16).toString('hex')];
  const record = (kind, block, more) => {
    const head = `WARC/1.0\r\nWARC-Type: ${kind}\r\nWARC-Date: ${date}\r\nWARC-Record-ID: <urn:x:${kind}${id}>\r\nWARC-Target-URI: ${url}\r\n${more}`;
    return Buffer.concat([
      Buffer.from(`${head}Content-Type: application/http; msgtype=${kind}\r\nContent-Length: ${block.length}\r\n\r\n`),
      block,
      Buffer.from('\r\n\r\n'),
    ]);
  };
  const request = form
    ? `POST / HTTP/1.1\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: ${form.length}\r\n\r\n${form}`
    : 'GET / HTTP/1.1\r\nAccept: */*\r\n\r\n';
  return [
    record(
      'response',
      response(type, body),
      `WARC-Payload-Digest: sha1:${createHash('sha1').update(body).digest('hex')}\r\n`,
    ),
    record('request', Buffer.from(request), `WARC-Concurrent-To: <urn:x:response${id}>\r\n`),
  ];
}

const page = (web) => exchange(web, 'text/html', web.html(5000 + web.below(120_000)));
const small = (web, form) => exchange(web, 'text/html', web.html(200 + web.below(4000)), form);
const gzipped = (records) => records.map((bytes) => gzipSync(bytes));

function arcRecord(web, isFirst) {
  const block = isFirst
    ? Buffer.from('1 0 Bench\nURL IP-address Archive-date Content-type Archive-length\n')
    : response('text/html', web.html(web.below(40_000)));
  const line = `${isFirst ? 'filedesc://bench.arc' : web.url()} 192.0.2.1 ${digitsOf(web.date())} text/${isFirst ? 'plain' : 'html'} ${block.length}\n`;
  return Buffer.concat([Buffer.from(line), block, Buffer.from('\n')]);
}

function indexLines(web) {
  const url = web.url();
  return Array.from({ length: 1 + web.below(3) }, () => {
    const place = { length: web.below(9e4), offset: web.below(1e9), filename: `crawl-${web.below(1e5)}.warc.gz` };
    return `${formatCdxj({ urlkey: surt(url), timestamp: digitsOf(web.date()), url, mime: 'text/html', status: web.below(20) === 0 ? 404 : 200, digest: `sha1:${web.bytes(16).toString('hex')}`, ...place })}\n`;
  }).join('');
}

/** Megabytes, and what makes the next pieces. */
const RECIPES = {
  'crawl.warc.gz': [50, (web) => gzipped(page(web))],
  'small.warc.gz': [40, (web) => gzipped(small(web))],
  'media.warc.gz': [
    200,
    (web) => gzipped(exchange(web, 'video/mp4', web.bytes(Math.floor(5000 * 2000 ** web.random())))),
  ],
  'plain.warc': [200, page],
  'big.cdxj': [200, (web) => [indexLines(web)]],
  'pages.arc.gz': [50, (web, size) => gzipped([arcRecord(web, size === 0)])],
  'crawl.warc.zst': [50, (web) => Promise.all(page(web).map((bytes) => compress(bytes, 3, true)))],
  'post.warc.gz': [40, (web) => gzipped(small(web, `q=${web.pick(web.words)}&page=${web.below(99)}`))],
  'non-ascii.warc.gz': [40, (web) => gzipped(small(web))],
};

/** The files of a benchmark: those that were given, and otherwise made once from the seed. */
export class Inputs {
  constructor(folder, { seed, scale }) {
    Object.assign(this, { folder: resolve(folder), seed, scale });
    mkdirSync(folder, { recursive: true });
  }

  /** The path of a file or folder, which `make` writes if it is not there yet. */
  async made(name, make) {
    const path = join(this.folder, name);
    if (!existsSync(path)) {
      const unfinished = `${path}.${process.pid}.part`;
      await make(unfinished);
      renameSync(unfinished, path);
    }
    return path;
  }

  file(name) {
    return this.made(name, async (path) => {
      const [megabytes, next] = RECIPES[name];
      const web = new Web(`${this.seed} ${name}`, name.startsWith('non-ascii') ? 'aeiouéüñжд日本' : undefined);
      const descriptor = openSync(path, 'w');
      for (let size = 0; size < megabytes * 1e6 * this.scale;)
        for (const piece of await next(web, size)) size += writeSync(descriptor, piece);
      closeSync(descriptor);
    });
  }

  manyArchives() {
    return this.made('many', (folder) => {
      const web = new Web(this.seed);
      mkdirSync(folder, { recursive: true });
      for (let i = 0; i < 10_000; i++)
        writeFileSync(
          join(folder, `${i}.warc.gz`),
          Buffer.concat(gzipped([small(web), small(web), small(web)].flat())),
        );
    });
  }

  /** What a command prints for a file. */
  #derived(name, source, commandFor) {
    return this.made(name, (path) => shell(`${commandFor(quote(source))} > ${quote(path)}`));
  }

  async sorted() {
    return this.#derived('sorted.cdxj', await this.file('big.cdxj'), (big) => `LC_ALL=C sort -S 1G ${big}`);
  }

  async sorted2m() {
    return this.#derived('sorted2m.cdxj', await this.sorted(), (sorted) => `head -n 2000000 ${sorted}`);
  }

  /** The URLs of the first lines of big.cdxj, which are in no order. */
  async urls(count) {
    const firstUrls = (big) => `head -n ${count} ${big} | cut -d '"' -f 4`;
    return this.#derived(`urls-${count}.txt`, await this.file('big.cdxj'), firstUrls);
  }

  /** Some URLs of sorted2m.cdxj, in no order. */
  async urlsOfSorted2m() {
    const someUrls = (index) => `cut -d '"' -f 4 ${index} | shuf -n 50000 --random-source ${index}`;
    return this.#derived('urls-of-sorted2m.txt', await this.sorted2m(), someUrls);
  }
}
