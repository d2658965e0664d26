// Bundles the entry points. Node loads a few chunks several times faster than a hundred modules, and every
// command and every worker thread pays that cost.
import { chmodSync, copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

rmSync('dist', { recursive: true, force: true });
const common = {
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'neutral',
  mainFields: ['module', 'main'],
  target: 'node20',
  metafile: true,
  // The rest is bundled: keys must not change with the installed version of tr46 or punycode.
  external: ['node:*', ...Object.keys({ ...dependencies, ...peerDependencies })],
};
const { metafile } = await build({
  ...common,
  // As an entry of its own, the Public Suffix List stays out of users' bundles that do not ask for it.
  entryPoints: { index: 'src/index.ts', node: 'src/node.ts', testing: 'src/testing.ts', domain: 'src/url/domain.ts' },
  chunkNames: 'library/[name]-[hash]',
});
await build({ ...common, entryPoints: { worker: 'src/worker.ts' }, chunkNames: 'worker/[name]-[hash]' });
await build({ ...common, entryPoints: { cli: 'src/cli/main.ts' }, chunkNames: 'cli/[name]-[hash]' });
chmodSync('dist/cli.js', 0o755);
copyFileSync('src/cluster/driver.py', 'dist/driver.py');

const bundled = new Set(Object.keys(metafile.inputs).flatMap((path) => /^node_modules\/([^/]+)/.exec(path)?.[1] ?? []));
const licences = [...bundled].map((name) => {
  const file = readdirSync(`node_modules/${name}`).find((entry) => entry.startsWith('LICENSE'));
  return `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, 'utf8')}`;
});
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licences.join('\n\n'));
