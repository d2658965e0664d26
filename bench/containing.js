import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { openArchive } from 'surtkit/node';
import { countLines, NODE, quote, shell, SURTKIT } from './measure.js';
import { peer } from './peers.js';
import { Web } from './web.js';

const SAMPLED_PAGES = 300;
const WORD = /\b[a-z]{5,}\b/g;
const PHRASE = /\b[a-z]{4,} [a-z]{4,}\b/g;

/** For each term that `pattern` finds in the first pages of an archive, the share of those pages that have it. */
async function sharesOf(path, pattern) {
  const shares = new Map();
  const archive = await openArchive(path);
  let pages = 0;
  for await (const record of archive.records()) {
    if (record.http?.status !== 200) continue;
    const html = (await record.text()).replace(/<(script|style)\b[^]*?<\/\1>/g, '');
    const terms = html.replace(/<[^>]*>|&\w+;/g, '|').match(pattern);
    for (const term of new Set(terms)) shares.set(term, (shares.get(term) ?? 0) + 1 / SAMPLED_PAGES);
    if (++pages === SAMPLED_PAGES) break;
  }
  await archive.close();
  return shares;
}

function proseRecord(web) {
  const paragraph = () => `<p>${Array.from({ length: 80 }, () => web.popular(web.words)).join(' ')}</p>\n`;
  const block = `HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n${web.html(30_000)}${Array.from({ length: 40 }, paragraph).join('')}`;
  const fields = `WARC-Type: response\r\nWARC-Date: ${web.date()}\r\nWARC-Target-URI: ${web.url()}\r\nContent-Type: application/http`;
  return gzipSync(`WARC/1.0\r\n${fields}\r\nContent-Length: ${block.length}\r\n\r\n${block}\r\n\r\n`);
}

/** The crawl, unless it is one that the benchmark has made, whose pages are lists without any phrase. */
async function archiveWithProse(inputs) {
  const crawl = await inputs.file('crawl.warc.gz');
  if ((await sharesOf(crawl, PHRASE)).size > 0) return crawl;
  return inputs.made('prose.warc.gz', (path) => {
    const web = new Web(inputs.seed);
    writeFileSync(path, Buffer.concat(Array.from({ length: 6000 * inputs.scale }, () => proseRecord(web))));
  });
}

/** A row whose text is chosen from the archive itself: the term that is on about `share` of its pages. */
const rowFor =
  (pattern, share) =>
  async ({ inputs, scratch }) => {
    const archive = await archiveWithProse(inputs);
    const distanceOf = ([, own]) => Math.abs(own - share);
    const [[text]] = [...(await sharesOf(archive, pattern))].sort((a, b) => distanceOf(a) - distanceOf(b));
    console.log(`Searching for "${text}"`);
    const index = quote(join(scratch, 'crawl.cdxj'));
    shell(`${SURTKIT} index ${quote(archive)} --records response -o ${index}`);
    const loop = { command: `${NODE} bench/containing-loop.js ${quote(archive)} ${quote(text)}`, read: countLines };
    const ours = {
      name: 'surtkit',
      command: `${SURTKIT} lookup ${index} '*' --archives ${quote(archive)} --containing ${quote(`"${text}"`)}`,
      read: countLines,
      goals: { 'warcio.js': 3 },
    };
    return { programs: [peer('warcio.js', () => loop), ours] };
  };

export const withGoals = {
  'containing/rare': rowFor(WORD, 0.01),
  'containing/common': rowFor(WORD, 0.6),
  'containing/phrase': rowFor(PHRASE, 0.1),
};
