// The esbuild plugins of build.js.
import { readFileSync } from 'node:fs';
import { builtinModules } from 'node:module';
import { resolve } from 'node:path';

const PACKAGE = /^[^.#/]/;
const isOurs = (importer) => !importer.includes('node_modules');
const isBuiltIn = (path) => path.startsWith('node:') || builtinModules.includes(path);

/** Puts code in the place of the imports for which `codeFor` gives some. */
function standIn(name, filter, codeFor, namespace = 'file') {
  return {
    name,
    setup(bundler) {
      bundler.onResolve({ filter, namespace }, (found) => {
        const code = codeFor(found);
        return code ? { path: found.path, namespace: name, pluginData: code } : undefined;
      });
      bundler.onLoad({ filter: /./, namespace: name }, ({ pluginData }) => ({ contents: pluginData, resolveDir: '.' }));
    },
  };
}

/** Loads a module only when its function is called, and then by `require(from)`. */
export const lateFunction = (path, name, from = path) =>
  standIn(`late ${name}`, new RegExp(`^${path}$`), () => {
    return `let late; export const ${name} = (...args) => (late ??= require('${from}')).${name}(...args);`;
  });

const forward = (name) =>
  name.startsWith('*')
    ? `export async function ${name}(...args) { yield* (await import('portable')).${name.slice(1)}(...args); }`
    : `export async function ${name}(...args) { return (await import('portable')).${name}(...args); }`;

/** Loads some asynchronous exports of src/index.ts at their first call, all from one file. A `*` marks a generator. */
export function lateExports(namesByModule) {
  const reexports = Object.entries(namesByModule).map(
    ([path, names]) => `export { ${names.join().replaceAll('*', '')} } from './src/${path}';`,
  );
  // That file reaches the rest of src/index.ts too, so that what the entry points share stays in one piece.
  const portable = ["export * from './src/index.ts';", ...reexports].join('\n');
  return [
    standIn('portable', /^portable$/, () => portable, 'forward'),
    standIn('forward', /^\./, ({ path, importer }) => {
      return importer === resolve('src/index.ts') && namesByModule[path]?.map(forward).join('\n');
    }),
  ];
}

export const lateSpawn = standIn('late spawn', /^node:child_process$/, ({ importer }) => {
  return importer.includes('commander') && `exports.spawn = (...args) => require('child_process').spawn(...args);`;
});

/** Takes a package from a file beside the bundle. */
export const requiredThrough = (name, file) =>
  standIn(`through ${file}`, new RegExp(`^${name}$`), () => `module.exports = require('${file}');`);

/** Leaves the other commands out of the bundle of one. */
export const onlyCommand = (name) => ({
  name: 'one command',
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\// }, ({ path, importer, kind }) => {
      const isOther = importer.endsWith('main.ts') && kind === 'dynamic-import' && path !== `./${name}.js`;
      return isOther ? { external: true } : undefined;
    });
  },
});

/** Takes each job that is imported late from the bundle `from`. Only plain options, results and errors cross to it. */
export const lateJobs = (from) =>
  standIn('late jobs', /^\./, ({ path, resolveDir, kind }) => {
    const isJob = resolve(resolveDir, path).startsWith(resolve('src/jobs'));
    return kind === 'dynamic-import' && isJob && `module.exports = require('${from}');`;
  });

/** Keeps each of our modules a file of its own. */
export const separateModules = {
  name: 'separate modules',
  setup(bundler) {
    bundler.onResolve({ filter: /^\./, namespace: 'file' }, ({ importer, kind }) =>
      kind !== 'entry-point' && isOurs(importer) ? { external: true } : undefined,
    );
  },
};

/** Lets CommonJS packages reach Node's modules from an ES module, which has no `require`. */
export const builtInsWithoutRequire = standIn('built-in', PACKAGE, ({ path, kind }) => {
  const name = path === 'graceful-fs' ? 'fs' : path;
  return kind === 'require-call' && isBuiltIn(name) && `module.exports = process.getBuiltinModule('${name}');`;
});

/** webpack would follow `createRequire` to our worker's file and to native code, which a bundle can do without. */
export const opaqueCreateRequire = standIn('opaque', /^node:module$/, () => {
  return `export const createRequire = (url) => process.getBuiltinModule('node:module').createRequire(url);`;
});

/** Loads a package when the module that imports it first runs, and not at the top of the file that holds that module. */
export const requiredPackages = (names) =>
  standIn('required', PACKAGE, ({ path, kind }) => {
    const isListed = names.some((name) => path === name || path.startsWith(`${name}/`));
    return kind === 'import-statement' && isListed && `module.exports = require('${path}');`;
  });

const LATE_IMPORT = /(?<!typeof )\bimport\('([^']+)'\)/g;

const rewriting = (name, rewrite) => ({
  name,
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: rewrite(readFileSync(path, 'utf8')),
      loader: 'ts',
    }));
  },
});

/** Keeps a module of ours that is imported late in its importer's file, where it still runs late. */
export const lateModulesInline = (exceptions) =>
  rewriting('late modules inline', (source) =>
    source.replace(LATE_IMPORT, (call, path) =>
      PACKAGE.test(path) || exceptions.includes(path) ? call : `Promise.resolve().then(() => require('${path}'))`,
    ),
  );

/** Turns each `import()` into a static import. */
export const nothingLate = rewriting('nothing late', (source) => {
  const imports = [];
  const body = source.replace(LATE_IMPORT, (_, path) => {
    const name = `early${imports.length}`;
    imports.push(`import * as ${name} from '${path}';\n`);
    return `Promise.resolve(${name})`;
  });
  return imports.join('') + body;
});
