// Compiling is a third of a short command's time, so the build runs each bundle and keeps its bytecode.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';

const ARCHIVE = 'corpus/archives/clean.warc.gz';
const KEEPING = ['--require', './build/keep-bytecode.cjs'];

function runCommands() {
  const folder = mkdtempSync(join(tmpdir(), 'surtkit-build-'));
  const index = join(folder, 'index.cdxj');
  const commands = [
    ['surt', 'https://example.org/'],
    ['index', ARCHIVE, '-o', index],
    ['lookup', index, 'example.org/old'],
    ['get', index, 'example.org/old', '--archives', ARCHIVE],
  ];
  try {
    for (const args of commands) {
      execFileSync(process.execPath, [...KEEPING, 'dist/cli.cjs', ...args]);
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export async function writeBytecode() {
  const bundles = readdirSync('dist').filter((name) => /^(?:cli|worker)-/.test(name));
  for (const name of bundles) writeFileSync(`dist/${name}.bytecode`, '');
  runCommands();
  await once(new Worker('./dist/worker.cjs', { execArgv: KEEPING }), 'exit');
}
