import { readFileSync } from 'node:fs';
import { defineConfig } from 'vitest/config';

/** The source imports WebAssembly as bytes, as the build gives it. */
const wasmAsBytes = {
  name: 'wasm as bytes',
  enforce: 'pre',
  load(path) {
    if (!path.endsWith('.wasm')) return undefined;
    return `export default Buffer.from('${readFileSync(path, 'base64')}', 'base64');`;
  },
};

const common = { setupFiles: ['test/support/setup.ts'], testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    projects: [
      {
        plugins: [wasmAsBytes],
        test: {
          ...common,
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/integration/**'],
          server: { deps: { inline: [/\.wasm$/] } },
        },
      },
      {
        test: {
          ...common,
          name: 'integration',
          include: ['test/integration/**/*.test.ts'],
          testTimeout: 600_000,
          fileParallelism: false,
        },
      },
    ],
  },
});
