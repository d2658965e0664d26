// Bundles the entry points. Node loads a few chunks several times faster than a hundred modules, and every
// command and every worker thread pays that cost.
import { chmodSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: { index: 'src/index.ts', node: 'src/node.ts', worker: 'src/worker.ts', cli: 'src/cli/main.ts' },
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'neutral',
  target: 'node20',
  packages: 'external',
});
chmodSync('dist/cli.js', 0o755);
