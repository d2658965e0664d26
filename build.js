// Builds the source once for each kind of loader. `exports` in package.json picks among them; see docs/platforms.md.
import { chmodSync, copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { writeBytecode } from './build/bytecode.js';
import * as plugins from './build/plugins.js';

/** The commands that have a bundle of their own, and the plugins that keep more out of it. */
const QUICK_COMMANDS = { surt: [], index: [plugins.lateJobs('./late-jobs.cjs')], lookup: [] };
const ENTRY_POINTS = ['index', 'lite', 'node', 'testing'];
const PROGRAM_PARTS = ['cli', 'cluster', 'worker'];
const NODE_PARTS = ['node', 'sort', 'formats', 'collection', 'jobs', 'server', 'testing'];
/** These call `require` for Node's modules, which fails once esbuild has put them into a user's ES module. */
const REQUIRING_PACKAGES = ['proper-lockfile', 'undici', 'fast-csv'];
/** These have no CommonJS build, or need a package that has none. */
const MODULE_PACKAGES =
  /^(?:@csstools|entities|@exodus\/bytes|@noble\/hashes|html-encoding-sniffer|htmlparser2|hyparquet|micromark)/;
/** This one's `exports` answer only to `import`, so programs reach it through a module of ours. */
const ZSTD_PACKAGE = '@structured-world/structured-zstd';

const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
// The rest is bundled: keys must not change with the installed version of tr46 or punycode.
const packages = Object.keys({ ...dependencies, ...peerDependencies });
const packagesBut = (bundled) => packages.filter((name) => !bundled.includes(name));

const common = { outdir: 'dist', bundle: true, target: 'node20', loader: { '.wasm': 'binary' }, metafile: true };
const compact = { minifyWhitespace: true, minifySyntax: true, lineLimit: 200 };
const portable = { ...common, format: 'esm', platform: 'neutral', mainFields: ['module', 'main'] };
const commonJs = {
  ...common,
  ...compact,
  outExtension: { '.js': '.cjs' },
  platform: 'node',
  define: { 'import.meta.url': '__filename', 'import.meta.dirname': '__dirname' },
};
const lateTr46 = plugins.lateFunction('tr46', 'toASCII', './tr46.cjs');

/** Every command and worker thread pays for its start, and Node starts one CommonJS file soonest. */
const buildPrograms = (entryPoints, ...morePlugins) =>
  build({
    ...commonJs,
    entryPoints,
    // Loading the lock library's files, and its patched copy of `fs`, would add a tenth to a short command.
    external: ['./*.cjs', './zstd.js', ...packagesBut(['proper-lockfile'])],
    alias: { 'graceful-fs': 'node:fs' },
    // A script that is run from its bytecode has no `import()`.
    supported: { 'dynamic-import': false },
    plugins: [lateTr46, plugins.lateSpawn, plugins.requiredThrough(ZSTD_PACKAGE, './zstd.js'), ...morePlugins],
  });

/** Node pays for each file that it loads, so it gets few. The entry points share one copy of the code. */
const buildForNode = () =>
  build({
    ...portable,
    ...compact,
    entryPoints: ['src/index.ts', 'src/node.ts'],
    chunkNames: '[name]-[hash]',
    splitting: true,
    external: ['node:*', './*.cjs', './brotli.js', ...packages],
    banner: {
      js: `const require = (name) => process.getBuiltinModule('node:module').createRequire(import.meta.url)(name);`,
    },
    plugins: [
      lateTr46,
      plugins.lateFunction('tldts', 'parse'),
      plugins.lateFunction('./indexer/warcio-record.js', 'captureOfRecord', './warcio-record.cjs'),
      ...plugins.lateExports({
        './web/open-index.js': ['openIndex'],
        './web/read.js': ['openArchive', '*indexArchives', '*readPayload', 'readText'],
        './retrieve/best-capture.js': ['bestCapture'],
      }),
      plugins.requiredPackages(packages),
      plugins.lateModulesInline(['./brotli.js']),
    ],
  });

/** A bundler drops and splits code by the file, so it gets one for each module. */
function buildForBundlers(outdir, leftOut, ...morePlugins) {
  const paths = readdirSync('src', { recursive: true }).filter((path) => /(?<!\.d)\.ts$/.test(path));
  return build({
    ...portable,
    entryPoints: paths.filter((path) => !leftOut.includes(/^\w+/.exec(path)[0])).map((path) => `src/${path}`),
    outdir,
    external: ['node:*', ...packagesBut(REQUIRING_PACKAGES)],
    plugins: [plugins.separateModules, plugins.builtInsWithoutRequire, ...morePlugins],
  });
}

/** Jest and its like have a `require` of their own, which loads no ES module, and they allow no `import()`. */
async function buildForRequire() {
  const loaders = ENTRY_POINTS.map((name) => `exports.${name} = () => require('./src/${name}.ts');`);
  const result = await build({
    ...commonJs,
    stdin: { contents: loaders.join('\n'), resolveDir: '.' },
    outdir: undefined,
    outfile: 'dist/commonjs/library.cjs',
    external: ['../tr46.cjs', ...packages.filter((name) => !MODULE_PACKAGES.test(name))],
    supported: { 'dynamic-import': false },
    plugins: [plugins.lateFunction('tr46', 'toASCII', '../tr46.cjs')],
  });
  for (const name of ENTRY_POINTS) {
    writeFileSync(`dist/commonjs/${name}.cjs`, `module.exports = require('./library.cjs').${name}();\n`);
  }
  return result;
}

function licenceOf(folder) {
  const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, 'utf8') : ''}`;
}

function writeLicences(results) {
  const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const folders = inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []);
  writeFileSync('dist/THIRD-PARTY-LICENSES.txt', [...new Set(folders)].sort().map(licenceOf).join('\n\n'));
}

rmSync('dist', { recursive: true, force: true });
const results = await Promise.all([
  buildPrograms({ cli: 'src/cli/bin.ts', 'cli-all': 'src/cli/main.ts' }),
  buildPrograms({ worker: 'src/node/threads/worker-start.ts', 'worker-tasks': 'src/worker.ts' }),
  ...Object.entries(QUICK_COMMANDS).map(([name, morePlugins]) =>
    buildPrograms({ [`cli-${name}`]: 'src/cli/main.ts' }, plugins.onlyCommand(name), ...morePlugins),
  ),
  buildPrograms({ 'late-jobs': 'src/cli/late-jobs.ts' }),
  build({ ...commonJs, entryPoints: { tr46: 'tr46' } }),
  buildPrograms({ 'warcio-record': 'src/indexer/warcio-record.ts' }),
  buildForNode(),
  build({ ...portable, ...compact, entryPoints: ['src/lite.ts'] }),
  build({ ...portable, ...compact, entryPoints: ['src/web/brotli.ts'] }),
  buildForBundlers('dist/modules', PROGRAM_PARTS, plugins.opaqueCreateRequire),
  // A service worker can load no code once it is installed.
  buildForBundlers('dist/service-worker', [...PROGRAM_PARTS, ...NODE_PARTS], plugins.nothingLate),
  buildForRequire(),
]);
chmodSync('dist/cli.cjs', 0o755);
copyFileSync('src/cluster/driver.py', 'dist/driver.py');
writeFileSync('dist/zstd.js', `export * from '${ZSTD_PACKAGE}';\n`);
writeLicences(results);
await writeBytecode();
