import { SurtkitError } from '../core/errors.js';

/**
 * Names each archive by its base name. Archives that share a base name get their path below the common parent folder of
 * all inputs instead. Each path is given as its segments.
 */
export function shortNames(paths: readonly (readonly string[])[]): string[] {
  const counts = new Map<string, number>();
  for (const path of paths) counts.set(path.at(-1)!, (counts.get(path.at(-1)!) ?? 0) + 1);
  let shared = 0;
  while (paths.length > 0 && paths.every((path) => shared < path.length - 1 && path[shared] === paths[0][shared]))
    shared++;

  return paths.map((path) => {
    const isUnique = counts.get(path.at(-1)!) === 1;
    return isUnique ? path.at(-1)! : path.slice(shared).filter(Boolean).join('/');
  });
}

/** Throws if two archives would have one `filename`. `files` names them for the message. */
export function refuseNamesakes(names: readonly string[], files: readonly string[]): void {
  const seen = new Set<string>();
  for (const [i, name] of names.entries()) {
    if (seen.has(name)) {
      const reason = `another input would also be named "${name}", so their captures could not be told apart`;
      throw new SurtkitError('bad-option', reason, { file: files[i] });
    }
    seen.add(name);
  }
}
