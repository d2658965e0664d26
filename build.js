// Bundles the entry points. Node loads one file several times faster than a hundred modules, and every command and
// every worker thread pays that cost.
import { chmodSync, copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

/** Evaluates the Unicode tables of tr46, and what only commander's subprocesses need, when they are first used. */
const lateImports = {
  name: 'late-imports',
  setup(bundler) {
    const late = (contents) => ({ contents, resolveDir: '.' });
    bundler.onResolve({ filter: /^(?:tr46|node:child_process)$/ }, ({ path, importer }) =>
      path === 'tr46' || importer.includes('commander') ? { path, namespace: 'late' } : undefined,
    );
    bundler.onLoad({ filter: /^tr46$/, namespace: 'late' }, () => late(`export const toASCII = (...args) => require('tr46/index.js').toASCII(...args);`));
    bundler.onLoad({ filter: /^node:/, namespace: 'late' }, () => late(`exports.spawn = (...args) => process.getBuiltinModule('node:child_process').spawn(...args);`));
    bundler.onLoad({ filter: /mappingTable\.json$/ }, ({ path }) => late(`module.exports = JSON.parse(${JSON.stringify(readFileSync(path, 'utf8'))});`));
  },
};

const common = {
  outdir: 'dist',
  bundle: true,
  target: 'node20',
  metafile: true,
  plugins: [lateImports],
  // The rest is bundled: keys must not change with the installed version of tr46 or punycode.
  external: ['node:*', ...Object.keys({ ...dependencies, ...peerDependencies })],
};

rmSync('dist', { recursive: true, force: true });
await build({
  ...common,
  // As an entry of its own, the Public Suffix List stays out of users' bundles that do not ask for it.
  entryPoints: { index: 'src/index.ts', node: 'src/node.ts', testing: 'src/testing.ts', domain: 'src/url/domain.ts' },
  chunkNames: 'chunks/[name]-[hash]',
  splitting: true,
  format: 'esm',
  platform: 'neutral',
  mainFields: ['module', 'main'],
});
// Node starts CommonJS some 20 ms sooner.
const { metafile } = await build({
  ...common,
  entryPoints: { cli: 'src/cli/main.ts', worker: 'src/worker.ts' },
  outExtension: { '.js': '.cjs' },
  platform: 'node',
  minifyWhitespace: true,
  lineLimit: 200,
  define: { 'import.meta.url': '__filename' },
});
chmodSync('dist/cli.cjs', 0o755);
copyFileSync('src/cluster/driver.py', 'dist/driver.py');

const bundled = new Set(Object.keys(metafile.inputs).flatMap((path) => /^node_modules\/([^/]+)/.exec(path)?.[1] ?? []));
const licences = [...bundled].map((name) => {
  const file = readdirSync(`node_modules/${name}`).find((entry) => entry.startsWith('LICENSE'));
  return `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, 'utf8')}`;
});
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licences.join('\n\n'));
