import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { median, printRow, quote, SURTKIT } from './measure.js';

const wrkScript = (urls) => `
local requests, count = {}, 0
function init()
  for url in io.lines(${JSON.stringify(urls)}) do
    requests[#requests + 1] = wrk.format(nil, "/cdx?limit=10&url=" .. url:gsub("[%%&+#]", function(c) return ("%%%02X"):format(c:byte()) end))
  end
end
function request() count = count + 1 return requests[count % #requests + 1] end`;

async function requestsPerSecond(commandFor, { script, known, rounds }) {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  const [url, child] = [
    `http://127.0.0.1:${port}`,
    spawn('sh', ['-c', `exec ${commandFor(port)}`], { stdio: 'ignore' }),
  ];
  try {
    while (!(await fetch(`${url}/cdx?url=example.com`).catch(() => undefined))) {
      if (child.exitCode !== null) throw new Error(`${commandFor(port)} ended`);
      await sleep(100);
    }
    const answer = await (await fetch(`${url}/cdx?url=${encodeURIComponent(known)}`)).text();
    if (!answer.includes(known)) throw new Error(`${commandFor(port)} does not find ${known}`);
    const rates = Array.from({ length: rounds }, () => {
      const report = execFileSync('wrk', ['-t1', '-c32', '-d5s', '--timeout', '10s', '-s', script, url], {
        encoding: 'utf8',
      });
      if (/Non-2xx|Socket errors/.test(report)) throw new Error(report);
      return Number(/Requests\/sec: +([\d.]+)/.exec(report)[1]);
    });
    return median(rates);
  } finally {
    child.kill();
  }
}

export async function server(context) {
  if (spawnSync('wrk', ['-v']).error) return console.log('wrk is not on the PATH');
  const [sorted, script] = [quote(await context.inputs.sorted()), join(context.work, 'requests.lua')];
  const urls = await context.inputs.urls(50_000);
  writeFileSync(script, wrkScript(urls));
  const load = { script, known: readFileSync(urls, 'utf8').split('\n', 1)[0], rounds: context.rounds };
  const peer =
    context['pywb-server'] && (await requestsPerSecond((port) => `${context['pywb-server']} ${sorted} ${port}`, load));
  if (peer) printRow('limit=10', 'pywb', `${Math.round(peer)}/s`);
  for (const workers of [1, 2]) {
    const rate = await requestsPerSecond(
      (port) => `${SURTKIT} serve ${sorted} --port ${port} --workers ${workers}`,
      load,
    );
    printRow(
      'limit=10',
      `surtkit --workers ${workers}`,
      `${Math.round(rate)}/s`,
      peer ? `${(rate / peer).toFixed(2)} × pywb` : '',
    );
  }
}
