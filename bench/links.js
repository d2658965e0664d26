import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { quote, readLines, SURTKIT } from './measure.js';
import { peer } from './peers.js';

const SITES = 100;
/** This turns LinkChecker's pause off, and spares it the requests for robots.txt, which we do not make. */
const LINKCHECKER_SETTINGS = '[checking]\nmaxrequestspersecond=1000000\nrobotstxt=0\n';

/** Starts the sites, which end with the benchmark, and writes a list of their URLs. */
async function listOfSites(scratch, length) {
  const sites = spawn(process.execPath, ['bench/link-sites.js', SITES], { stdio: ['ignore', 'pipe', 'inherit'] });
  process.once('exit', () => sites.kill());
  const origins = String(await once(sites.stdout, 'data'))
    .trim()
    .split(' ');
  sites.stdout.destroy();
  sites.unref();
  const list = join(scratch, 'links.txt');
  const urlAt = (_, i) => `${origins[i % SITES]}/page/${Math.floor(i / SITES)}\n`;
  writeFileSync(list, Array.from({ length }, urlAt).join(''));
  return quote(list);
}

/** Both programs exit with 1 if a link is dead. */
const checking = (command, isAlive) => ({
  command: `{ ${command} || test $? = 1; }`,
  read: (path) => ({ count: readLines(path).filter((row) => isAlive.test(row)).length }),
});

const surtkit = (list) => ({
  name: 'surtkit',
  ...checking(`${SURTKIT} links check ${list} --allow-private --pause 0`, /,ok,200,/),
});

export const withGoals = {
  'links/check': async ({ scratch }) => {
    const list = await listOfSites(scratch, 10_000);
    const settings = join(scratch, 'linkcheckerrc');
    writeFileSync(settings, LINKCHECKER_SETTINGS);
    // LinkChecker gives up root's rights.
    chmodSync(scratch, 0o755);
    const flags = `-f ${quote(settings)} --stdin -r 0 --no-status --no-warnings --verbose -o csv`;
    const linkChecker = peer('LinkChecker', (command) => checking(`${command} ${flags} < ${list}`, /;200 OK;/));
    return { programs: [linkChecker, { ...surtkit(list), goals: { LinkChecker: 5 } }] };
  },
};

export const others = {
  'links/million': async ({ scratch }) => ({ programs: [surtkit(await listOfSites(scratch, 1_000_000))] }),
};
