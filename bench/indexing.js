import { readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { quote, readLines, SURTKIT } from './measure.js';
import { peer } from './peers.js';

const SPARK_ENVIRONMENT = 'SPARK_LOCAL_IP=127.0.0.1 SPARK_SCALA_VERSION=2.13';
const SPARK_FLAGS =
  "--master 'local-cluster[2,1,1024]' --shards 2 -- --conf spark.ui.enabled=false --conf spark.driver.host=127.0.0.1";

/** Tools differ on keys and on records without a status, but must agree on where each response is. */
const responsesBy = (offsetPattern) => (path) => {
  const offsets = readLines(path).flatMap((line) => offsetPattern.exec(line)?.[1] ?? []);
  return { count: offsets.length, checksum: offsets.reduce((sum, offset) => sum + Number(offset), 0) };
};
const readCdxj = responsesBy(/"status": ?"?\d.*"offset": ?"?(\d+)/);

/** The floor times itself, so its start-up is left out of its seconds, though not out of its CPU time. */
function readFloor(path) {
  const [, count, seconds] = /(\d+) captures in ([\d.]+) s/.exec(readFileSync(path, 'utf8'));
  return { count: Number(count), seconds: Number(seconds) };
}

const surtkit = (input, flags = '', goals = {}) => ({
  name: `surtkit ${flags}`.trim(),
  command: `${SURTKIT} index ${flags} ${input}`,
  read: readCdxj,
  goals,
});
const indexer = (name, args, read = readCdxj) => peer(name, (command) => ({ command: `${command} ${args}`, read }));
const fastwarc = (input) => indexer('FastWARC', `bench/fastwarc-index.py ${input}`, responsesBy(/^(\d+) /));
const floor = (args) => indexer('floor', args, readFloor);
const jwarc = (args) => indexer('jwarc', `cdxj ${args}`);
const cdxjIndexer = (args) => indexer('cdxj-indexer', args);
const warcio = (input) => indexer('warcio.js', `cdx-index ${input}`);

const on =
  (file, programsFor) =>
  async ({ inputs }) => ({ programs: programsFor(quote(await inputs.file(file))) });

const againstFastest = (file, goals) =>
  on(file, (input) => [
    fastwarc(input),
    jwarc(input),
    ...(goals.floor ? [floor(input)] : []),
    surtkit(input, '--threads 1'),
    surtkit(input, '', goals),
  ]);

const againstSlower = (file) => on(file, (input) => [cdxjIndexer(input), warcio(input), surtkit(input)]);

// The goals against the floor are stated as shares of its time.
export const withGoals = {
  'index/crawl': againstFastest('crawl.warc.gz', { FastWARC: 2.5, floor: 1 / 0.56 }),
  'index/small': againstFastest('small.warc.gz', { FastWARC: 4.5, floor: 1 / 0.65 }),
  'index/media': againstFastest('media.warc.gz', { FastWARC: 1.25 }),
  'index/plain': againstFastest('plain.warc', { FastWARC: 4, floor: 1 / 1.5 }),
  'skim/crawl': on('crawl.warc.gz', (input) => [
    fastwarc(input),
    floor(`${input} --skim`),
    surtkit(input, '--skim --threads 1'),
    surtkit(input, '--skim', { FastWARC: 6, floor: 1 / 0.75 }),
  ]),
  'skim/small': on('small.warc.gz', (input) => [
    { ...surtkit(input), name: 'without --skim' },
    surtkit(input, '--skim', { 'without --skim': 1 }),
  ]),
  'skim/media': on('media.warc.gz', (input) => [fastwarc(input), surtkit(input, '--skim', { FastWARC: 1.75 })]),
};

function onSpark(scratch, mode, paths) {
  const list = join(scratch, 'list.txt');
  const output = join(scratch, 'cluster');
  writeFileSync(list, paths.join('\n'));
  rmSync(output, { recursive: true, force: true });
  const inputs = mode === 'index' ? `--input-list ${quote(list)}` : paths.map(quote).join(' ');
  const cluster = `cluster ${quote(list)} -o ${quote(output)} --mode ${mode} ${SPARK_FLAGS}`;
  return {
    programs: [
      { name: 'one machine', command: `${SURTKIT} ${mode} ${inputs} -o ${quote(join(scratch, 'alone.idx'))}` },
      { name: 'surtkit cluster', command: `${SPARK_ENVIRONMENT} ${SURTKIT} ${cluster}` },
    ],
  };
}

export const others = {
  'slower/crawl': againstSlower('crawl.warc.gz'),
  'slower/small': againstSlower('small.warc.gz'),
  'slower/media': againstSlower('media.warc.gz'),
  'slower/plain': againstSlower('plain.warc'),
  'containers/arc': on('pages.arc.gz', (input) => [jwarc(input), surtkit(input)]),
  'containers/zstd': on('crawl.warc.zst', (input) => [surtkit(input)]),
  'containers/post': on('post.warc.gz', (input) => [jwarc(`-p ${input}`), surtkit(input, '--post-append')]),
  'containers/non-ascii': on('non-ascii.warc.gz', (input) => [fastwarc(input), jwarc(input), surtkit(input)]),
  'containers/pipe': on('crawl.warc.gz', (input) => [
    fastwarc(input),
    { name: 'surtkit, from a pipe', command: `cat ${input} | ${SURTKIT} index -`, read: readCdxj },
  ]),
  'containers/many': async ({ inputs }) => {
    const folder = quote(await inputs.manyArchives());
    return { programs: [jwarc(`${folder}/*`), surtkit(folder)] };
  },
  'spark/tiny': ({ scratch }) => onSpark(scratch, 'index', [resolve('corpus/archives/clean.warc.gz')]),
  'spark/index': async ({ inputs, scratch }) => {
    const archives = [await inputs.file('crawl.warc.gz'), await inputs.file('small.warc.gz')];
    // Links under other names count as other archives.
    const copies = Array.from({ length: 8 }, (_, i) => join(scratch, `copy-${i}.warc.gz`));
    copies.forEach((copy, i) => symlinkSync(archives[i % 2], copy));
    return onSpark(scratch, 'index', copies);
  },
  'spark/merge': async ({ inputs, scratch }) => onSpark(scratch, 'merge', [await inputs.file('big.cdxj')]),
};
