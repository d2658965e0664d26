// Bundles the entry points. Node loads one file several times faster than a hundred modules, and every command and
// every worker thread pays that cost.
import { chmodSync, copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const QUICK_COMMANDS = ['surt', 'index', 'lookup'];
const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

/** Puts code in the place of an import, so that what it stands for is loaded only when it is called. */
const replace = (path, importer, contents) => ({
  name: `late ${path}`,
  setup(bundler) {
    const isMeant = (found) => found.importer.includes(importer);
    bundler.onResolve({ filter: new RegExp(`^${path}$`) }, (found) =>
      isMeant(found) ? { path, namespace: path } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: path }, () => ({ contents, resolveDir: '.' }));
  },
});
const lateTr46 = (from) =>
  replace('tr46', 'src', `export const toASCII = (...args) => require('${from}').toASCII(...args);`);
const lateSpawn = replace(
  'node:child_process',
  'commander',
  `exports.spawn = (...args) => require('child_process').spawn(...args);`,
);

const onlyCommand = (name) => ({
  name: 'one command',
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\// }, ({ path, importer, kind }) => {
      const isOther = importer.endsWith('main.ts') && kind === 'dynamic-import' && path !== `./${name}.js`;
      return isOther ? { external: true } : undefined;
    });
  },
});

const common = {
  outdir: 'dist',
  bundle: true,
  target: 'node20',
  loader: { '.wasm': 'binary' },
  metafile: true,
  // The rest is bundled: keys must not change with the installed version of tr46 or punycode.
  external: ['node:*', './tr46.cjs', ...Object.keys({ ...dependencies, ...peerDependencies })],
};

/** Node starts CommonJS some 20 ms sooner. */
const buildPrograms = (entryPoints, ...plugins) =>
  build({
    ...common,
    entryPoints,
    outExtension: { '.js': '.cjs' },
    platform: 'node',
    // Loading the lock library's files, and its patched copy of `fs`, would add a tenth to a short command.
    external: common.external.filter((name) => name !== 'proper-lockfile'),
    alias: { 'graceful-fs': 'node:fs' },
    minifyWhitespace: true,
    lineLimit: 200,
    define: { 'import.meta.url': '__filename', 'import.meta.dirname': '__dirname' },
    plugins: [lateTr46('./tr46.cjs'), lateSpawn, ...plugins],
  });

rmSync('dist', { recursive: true, force: true });
const [{ metafile }] = await Promise.all([
  buildPrograms({ cli: 'src/cli/bin.ts', 'cli-all': 'src/cli/main.ts', worker: 'src/worker.ts', tr46: 'tr46' }),
  ...QUICK_COMMANDS.map((name) => buildPrograms({ [`cli-${name}`]: 'src/cli/main.ts' }, onlyCommand(name))),
  build({
    ...common,
    // As an entry of its own, the Public Suffix List stays out of users' bundles that do not ask for it.
    entryPoints: { index: 'src/index.ts', node: 'src/node.ts', testing: 'src/testing.ts', domain: 'src/url/domain.ts' },
    chunkNames: 'chunks/[name]-[hash]',
    splitting: true,
    format: 'esm',
    platform: 'neutral',
    mainFields: ['module', 'main'],
    plugins: [lateTr46('tr46/index.js')],
  }),
]);
// No chunk has side effects, and users' bundlers warn of each import that is only there for them.
for (const path of readdirSync('dist', { recursive: true }).filter((name) => name.endsWith('.js'))) {
  writeFileSync(`dist/${path}`, readFileSync(`dist/${path}`, 'utf8').replace(/^import "\.\/.*chunk-\w+\.js";\n/gm, ''));
}
chmodSync('dist/cli.cjs', 0o755);
copyFileSync('src/cluster/driver.py', 'dist/driver.py');

const bundled = new Set(Object.keys(metafile.inputs).flatMap((path) => /^node_modules\/([^/]+)/.exec(path)?.[1] ?? []));
const licences = [...bundled].map((name) => {
  const file = readdirSync(`node_modules/${name}`).find((entry) => entry.startsWith('LICENSE'));
  return `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, 'utf8')}`;
});
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licences.join('\n\n'));
