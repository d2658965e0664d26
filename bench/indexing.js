import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { spawnSync } from 'node:child_process';
import { join, resolve } from 'node:path';
import { NODE, printRace, quote, race, SURTKIT } from './measure.js';

const WARCIO = `${NODE} node_modules/warcio/dist/cli.js cdx-index`;
const SPARK_ENVIRONMENT = 'SPARK_LOCAL_IP=127.0.0.1 SPARK_SCALA_VERSION=2.13';
const SPARK_FLAGS =
  "--master 'local-cluster[2,1,1024]' --shards 2 -- --conf spark.ui.enabled=false --conf spark.driver.host=127.0.0.1";

function peersOn(context, input, flags = '') {
  return {
    jwarc: context.jwarc && `${context.jwarc} cdxj ${flags} ${input}`,
    'cdxj-indexer': context['cdxj-indexer'] && `${context['cdxj-indexer']} ${flags} ${input}`,
  };
}

/** Tools differ on keys and on records without a status, but must agree on when and where each response is. */
function responsesIn({ output }) {
  const lines = readFileSync(output, 'utf8').split('\n');
  return lines
    .flatMap((line) => / (\d{14}) \{.*"status": ?"\d.*"offset": ?"?(\d+)/.exec(line)?.slice(1).join() ?? [])
    .sort()
    .join(' ');
}

function compare(context, job, commands) {
  const results = race(context, commands, true);
  const expected = responsesIn(results[0]);
  for (const result of results)
    if (expected === '' || responsesIn(result) !== expected)
      throw new Error(`${job}: ${result.name} lists other captures than ${results[0].name}`);
  printRace(job, results);
}

export async function index(context) {
  for (const name of ['crawl.warc.gz', 'small.warc.gz', 'media.warc.gz', 'plain.warc']) {
    const input = quote(await context.inputs.file(name));
    const skim = name.endsWith('.gz') && `${SURTKIT} index --skim ${input}`;
    compare(context, name, {
      surtkit: `${SURTKIT} index ${input}`,
      'surtkit --skim': skim,
      'warcio.js': `${WARCIO} ${input}`,
      ...peersOn(context, input),
    });
  }
}

export async function containers(context) {
  const file = async (name) => quote(await context.inputs.file(name));
  const [arc, zstd, post, crawl, unusual] = [
    await file('pages.arc.gz'),
    await file('crawl.warc.zst'),
    await file('post.warc.gz'),
    await file('crawl.warc.gz'),
    await file('non-ascii.warc.gz'),
  ];
  compare(context, 'ARC', { surtkit: `${SURTKIT} index ${arc}`, ...peersOn(context, arc) });
  compare(context, 'zstd', { surtkit: `${SURTKIT} index ${zstd}` });
  compare(context, '--post-append', {
    surtkit: `${SURTKIT} index -p ${post}`,
    'warcio.js': `${WARCIO} ${post}`,
    ...peersOn(context, post, '-p'),
  });
  compare(context, 'stdin', {
    surtkit: `cat ${crawl} | ${SURTKIT} index -`,
    'cdxj-indexer': context['cdxj-indexer'] && `${context['cdxj-indexer']} - < ${crawl}`,
  });
  compare(context, 'non-ASCII URLs', {
    surtkit: `${SURTKIT} index ${unusual}`,
    'warcio.js': `${WARCIO} ${unusual}`,
    ...peersOn(context, unusual),
  });
  const many = quote(await context.inputs.manyArchives());
  compare(context, '10,000 small WARCs', { surtkit: `${SURTKIT} index ${many}`, ...peersOn(context, `${many}/*`) });
}

export async function spark(context) {
  if (spawnSync('spark-submit', ['--version']).error) return console.log('spark-submit is not on the PATH');
  const [list, output] = [join(context.work, 'list.txt'), join(context.work, 'cluster')];
  const compareOn = (job, paths, mode, alone) => {
    writeFileSync(list, paths.join('\n'));
    const commands = {
      'surtkit cluster': `${SPARK_ENVIRONMENT} ${SURTKIT} cluster ${quote(list)} -o ${quote(output)} --mode ${mode} ${SPARK_FLAGS}`,
      'one machine': `${SURTKIT} ${mode} ${alone} -o ${quote(join(context.work, 'alone.idx'))}`,
    };
    printRace(job, race(context, commands));
    rmSync(output, { recursive: true });
  };
  const inputs = [await context.inputs.file('crawl.warc.gz'), await context.inputs.file('small.warc.gz')];
  // Links under other names count as other archives.
  const copies = Array.from({ length: 8 }, (_, i) => join(context.work, `copy-${i}.warc.gz`));
  copies.forEach((copy, i) => spawnSync('ln', ['-sf', resolve(inputs[i % 2]), copy]));
  const big = resolve(await context.inputs.file('big.cdxj'));
  compareOn('3 kB', [resolve('corpus/archives/clean.warc.gz')], 'index', `--input-list ${quote(list)}`);
  compareOn('4 × crawl and small', copies, 'index', `--input-list ${quote(list)}`);
  compareOn('merge big.cdxj', [big], 'merge', quote(big));
}
