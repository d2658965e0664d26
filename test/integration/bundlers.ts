// Each bundler with no settings but its input, output and platform. Every build goes into a new folder, as `main.js`.
import { writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import * as esbuild from 'esbuild';
import * as vite from 'vite';
import webpack from 'webpack';
import { folderWith } from '../support/files.js';

const serverFile = (format) => (format === 'esm' ? 'main.mjs' : 'main.cjs');

async function withEsbuild(entry, name, options) {
  const outdir = folderWith();
  await esbuild.build({ entryPoints: { [name]: entry }, bundle: true, minify: true, outdir, ...options });
  return outdir;
}

async function withVite(input, { output, build, ssr } = {}) {
  const outDir = folderWith();
  const rollupOptions = { input, output: { entryFileNames: 'main.js', ...output } };
  const config = { root: dirname(input), configFile: false, logLevel: 'error', ssr };
  await vite.build({ ...config, build: { outDir, assetsDir: '', rollupOptions, ...build } });
  return outDir;
}

async function withWebpack(entry, target, output, more) {
  const path = folderWith();
  const config = { mode: 'production', context: dirname(entry), entry, target, output: { path, ...output }, ...more };
  const stats = await promisify(webpack)(config);
  if (stats.hasErrors()) throw new Error(stats.toString('errors-only'));
  return path;
}

/** Vite takes a service worker that is its input for a page. */
export const viteServiceWorker = (entry) => withVite(entry);

export const bundlers = {
  esbuild: {
    page: (entry) => withEsbuild(entry, 'main', { format: 'esm', splitting: true }),
    serviceWorker: (entry) => withEsbuild(entry, 'sw'),
    async server(entry, format) {
      const outExtension = { '.js': serverFile(format).replace('main', '') };
      return join(await withEsbuild(entry, 'main', { platform: 'node', format, outExtension }), serverFile(format));
    },
  },
  vite: {
    page: (entry) => withVite(entry),
    serviceWorker(entry) {
      const page = join(dirname(entry), 'register.js');
      writeFileSync(page, `import url from './${basename(entry)}?worker&url'; globalThis.workerUrl = url;`);
      return withVite(page);
    },
    async server(entry, format) {
      const output = { format, entryFileNames: serverFile(format), chunkFileNames: `[hash]-${serverFile(format)}` };
      return join(
        await withVite(entry, { output, build: { ssr: true }, ssr: { noExternal: true } }),
        serverFile(format),
      );
    },
  },
  webpack: {
    page: (entry) => withWebpack(entry, 'web', { filename: 'main.js', publicPath: '/' }),
    serviceWorker: (entry) =>
      withWebpack(entry, 'webworker', { filename: 'sw.js' }, { optimization: { minimize: false } }),
    async server(entry, format) {
      const isModule = format === 'esm';
      const output = { filename: serverFile(format), module: isModule };
      const more = { experiments: { outputModule: isModule }, optimization: { minimize: false } };
      return join(await withWebpack(entry, 'node20', output, more), serverFile(format));
    },
  },
};
