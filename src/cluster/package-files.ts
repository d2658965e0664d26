import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** These dependencies are not sent to Spark's executors, since they are large and no task uses them. */
const UNSHIPPED = new Set(['warcio', 'hono', '@hono/node-server', 're2js', 'cli-progress']);

export const packageRoot = (): string => dirname(createRequire(import.meta.url).resolve('#package'));

/** Lists the folders that a task needs, each with its relative path in a self-contained copy of the package. */
export function packageFolders(
  folder = packageRoot(),
  place = '',
  above: readonly string[] = [],
): [folder: string, place: string][] {
  const manifest = join(folder, 'package.json');
  const { dependencies = {} } = JSON.parse(readFileSync(manifest, 'utf8')) as { dependencies?: object };
  const needed = Object.keys(dependencies).flatMap((name) => {
    const found = createRequire(manifest)
      .resolve.paths(`${name}/`)!
      .map((modules) => join(modules, name))
      .find(existsSync);
    return found === undefined || UNSHIPPED.has(name) || above.includes(found)
      ? []
      : packageFolders(found, `${place}node_modules/${name}/`, [...above, found]);
  });
  return [place === '' ? [join(folder, 'dist'), 'dist/'] : [folder, place], ...needed];
}
