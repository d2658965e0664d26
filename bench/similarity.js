// Prints how often `links check` would misjudge pairs of real pages, for several thresholds. Every pair is constructed,
// so its right answer is known. Usage: node bench/similarity.js ARCHIVE...
import { build } from 'esbuild';
import { indexArchives, readText } from '../dist/node.js';

const THRESHOLDS = [0.2, 0.3, 0.4, 0.5, 0.6, 0.7];
const MIN_WORDS = 50;
const MAX_WORDS = 50_000;
const PAGES_PER_SITE = 60;

const sources = ['html/page-text', 'jobs/links/check/similarity'].map((name) => `export * from './src/${name}.ts';`);
const bundling = {
  stdin: { contents: sources.join('\n'), resolveDir: '.' },
  bundle: true,
  write: false,
  format: 'esm',
};
const [{ text: code }] = (await build(bundling)).outputFiles;
const { pageTextOf, similarityOf } = await import(`data:text/javascript,${encodeURIComponent(code)}`);

let seed = 1;
function random() {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}
const pickFrom = (items) => items[Math.floor(random() * items.length)];

/** Pages with different titles, since two URLs with one title are often the same page. */
async function readPages(archives) {
  const pages = new Map();
  const counts = new Map();
  for (const archive of archives) {
    for await (const capture of indexArchives([archive], { onDamage: () => undefined })) {
      const site = URL.parse(capture.url)?.hostname.replace(/^www\./, '');
      if (capture.status !== 200 || capture.mime !== 'text/html' || counts.get(site) === PAGES_PER_SITE) continue;
      const { title, text } = pageTextOf(await readText(capture, { archives: archive }).catch(() => ''));
      const words = `${title} ${text}`.split(/\s+/);
      if (words.length < MIN_WORDS || words.length > MAX_WORDS || pages.has(title)) continue;
      pages.set(title, { site, words });
      counts.set(site, (counts.get(site) ?? 0) + 1);
    }
  }
  return [...pages.values()];
}

const pages = await readPages(process.argv.slice(2));
const strangerTo = (page) => pickFrom(pages.filter(({ site }) => site !== page.site));
const neighbourOf = (page) => pickFrom(pages.filter((other) => other !== page && other.site === page.site));

/** Takes a share of a page's words out at one place, and puts another share in from a page of another site. */
function spliced(page, removed, added) {
  const { words } = page;
  const donor = strangerTo(page).words;
  const inserted = Array.from({ length: Math.round(added * words.length) }, (_, i) => donor[i % donor.length]);
  const count = Math.round(removed * words.length);
  return words.toSpliced(Math.floor(random() * (words.length - count)), count, ...inserted);
}

function reworded(page, share) {
  const donor = strangerTo(page).words;
  return page.words.map((word) => (random() < share ? pickFrom(donor) : word));
}

const EDITED = {
  'a tenth of the words changed, all over': (page) => reworded(page, 0.1),
  'a third replaced': (page) => spliced(page, 1 / 3, 1 / 3),
  'half removed': (page) => spliced(page, 0.5, 0),
  'as much again added': (page) => spliced(page, 0, 1),
};
const UNRELATED = {
  'a page of another site': (page) => strangerTo(page).words,
  'another page of the same site': (page) => neighbourOf(page)?.words,
};

function printErrors(pairings, isWrong) {
  for (const [name, partnerOf] of Object.entries(pairings)) {
    const pairs = pages.map((page) => [page.words, partnerOf(page)]).filter(([, partner]) => partner);
    const scores = pairs.map(([one, other]) => similarityOf(one.join(' '), other.join(' ')));
    const rateAt = (threshold) => (100 * scores.filter((score) => isWrong(score, threshold)).length) / scores.length;
    console.log(
      `${name} (${scores.length})`.padEnd(48),
      ...THRESHOLDS.map((at) => `${rateAt(at).toFixed(1)}%`.padStart(6)),
    );
  }
}

console.log(`${pages.length} pages of ${new Set(pages.map(({ site }) => site)).size} sites`);
console.log('Threshold'.padEnd(48), ...THRESHOLDS.map((at) => String(at).padStart(6)));
printErrors(EDITED, (score, threshold) => score < threshold);
printErrors(UNRELATED, (score, threshold) => score >= threshold);
