import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseCdxj } from '../dist/index.js';
import { quote, readLines, shell, SURTKIT } from './measure.js';
import { peer } from './peers.js';
import { usageOf, withServer } from './server-process.js';

const PAGES = 200;
const WARM_UP = 0.4;

/** Pages from all over an index. Each is the only capture of its key, so both servers must choose the same. */
function choosePages(index) {
  const captures = readLines(index).map((line) => parseCdxj(line));
  const isAlone = ({ urlkey }, i) => urlkey !== captures[i - 1]?.urlkey && urlkey !== captures[i + 1]?.urlkey;
  const pages = captures.filter(isAlone).filter(({ status, mime }) => status === 200 && mime === 'text/html');
  const step = Math.ceil(pages.length / PAGES);
  return pages.filter((_, i) => i % step === 0);
}

/** Throws unless each page comes with the status 200 and with all its links led into the archive. Counts those. */
async function countLinks(origin, { prefix, targets }) {
  let count = 0;
  for (const target of targets) {
    const response = await fetch(origin + target, { redirect: 'manual' });
    const links = [...(await response.text()).matchAll(/<a\s[^>]*href="([^"]*)"/g)].map(([, link]) => link);
    if (response.status !== 200) throw new Error(`${target} answered ${response.status}`);
    const targetOf = (link) => URL.parse(link, origin + target)?.href ?? '';
    const stray = links.map(targetOf).find((url) => url.startsWith('http') && !url.startsWith(origin + prefix));
    if (stray !== undefined) throw new Error(`${target} has a link that is not rewritten: ${stray}`);
    count += links.length;
  }
  return count;
}

function runWrk(origin, script, seconds) {
  const args = ['-t1', '-c8', `-d${Math.ceil(seconds)}s`, '--timeout', '10s', '-s', script, origin];
  const report = execFileSync('wrk', args, { encoding: 'utf8' });
  if (/Non-2xx|Socket errors/.test(report)) throw new Error(report);
  const jobs = Number(/(\d+) requests in/.exec(report)[1]);
  return { jobs, rate: Number(/Requests\/sec: +([\d.]+)/.exec(report)[1]) };
}

/** `modifier` asks for the rewritten page itself, without the frame that holds the banner. */
function measureReplay(commandFor, { prefix, modifier }, { pages, scratch, seconds }) {
  const targets = pages.map(({ timestamp, url }) => `${prefix}${timestamp}${modifier}/${url}`);
  const script = join(scratch, 'pages.lua');
  const lines = [
    `local targets, count = { ${targets.map((target) => JSON.stringify(target)).join(', ')} }, 0`,
    'function request() count = count + 1 return wrk.format(nil, targets[count % #targets + 1]) end',
  ];
  writeFileSync(script, lines.join('\n'));
  return withServer(commandFor, async (origin, pid) => {
    const count = await countLinks(origin, { prefix, targets });
    runWrk(origin, script, seconds * WARM_UP);
    const before = usageOf(pid);
    const { jobs, rate } = runWrk(origin, script, seconds);
    const { cpuSeconds, megabytes } = usageOf(pid);
    const cpuPerPage = (cpuSeconds - before.cpuSeconds) / jobs;
    return { count, jobs: PAGES, seconds: PAGES / rate, cpuSeconds: PAGES * cpuPerPage, megabytes };
  });
}

export const withGoals = {
  replay: async ({ inputs, scratch, seconds }) => {
    const archive = await inputs.file('crawl.warc.gz');
    const folder = join(scratch, 'replay');
    const index = join(folder, 'crawl.cdxj');
    mkdirSync(folder);
    shell(`${SURTKIT} index ${quote(archive)} -o ${quote(index)}`);
    const collection = { index_paths: index, archive_paths: `${dirname(archive)}/` };
    writeFileSync(join(folder, 'config.yaml'), JSON.stringify({ collections: { crawl: collection } }));
    const load = { pages: choosePages(index), scratch, seconds };

    const pywb = peer('pywb', (command) => {
      const serving = (port) => `${command} -b 127.0.0.1 -p ${port} -d ${quote(folder)}`;
      return { measure: () => measureReplay(serving, { prefix: '/crawl/', modifier: 'mp_' }, load) };
    });
    const surtkit = (flags) => {
      const serving = (port) => `${SURTKIT} serve ${quote(index)} --archives ${quote(archive)} --port ${port} ${flags}`;
      const measure = () => measureReplay(serving, { prefix: '/web/', modifier: 'if_' }, load);
      return { name: `surtkit ${flags}`.trim(), measure, goals: { pywb: 5 } };
    };
    return { unit: 'pages', programs: [pywb, surtkit('--workers 1'), surtkit('')] };
  },
};
