// Compiling is a third of a short command's time, so the build runs each bundle and keeps its bytecode.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const ARCHIVE = 'corpus/archives/clean.warc.gz';

export function writeBytecode(bundles) {
  for (const bundle of bundles) writeFileSync(`${bundle}.bytecode`, '');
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
      execFileSync(process.execPath, ['--require', './build/keep-bytecode.cjs', 'dist/cli.cjs', ...args]);
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}
