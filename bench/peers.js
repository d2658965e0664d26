import { NODE, quote, shell } from './measure.js';

const pythonVersion = (name) => `-c 'from importlib.metadata import version; print(version("${name}"))'`;

/** Each peer's command comes from its `variable`, or else is `command`. With the arguments `version`, it prints that. */
const PEERS = {
  FastWARC: { variable: 'BENCH_FASTWARC', is: 'a Python that has fastwarc', version: pythonVersion('fastwarc') },
  jwarc: { variable: 'BENCH_JWARC', is: "jwarc's command", version: '--version' },
  floor: { variable: 'BENCH_FLOOR', is: 'takes FILE [--skim], and prints "N captures in S s"' },
  DuckDB: { variable: 'BENCH_DUCKDB', is: 'a Python that has duckdb', version: pythonVersion('duckdb') },
  OutbackCDX: {
    variable: 'BENCH_OUTBACKCDX',
    is: "OutbackCDX's command, which also answers --version",
    version: '--version',
  },
  'cdxj-indexer': {
    variable: 'BENCH_CDXJ_INDEXER',
    is: "cdxj-indexer's command, which also answers --version",
    version: '--version',
  },
  'py-wacz': { variable: 'BENCH_PY_WACZ', is: "py-wacz's command", version: '--version' },
  pywb: { variable: 'BENCH_PYWB', is: "pywb's wayback command", version: '--version' },
  'warcio.js': { command: `${NODE} node_modules/warcio/dist/cli.js`, version: '--version' },
  LinkChecker: { command: 'linkchecker', version: '--version' },
  'GNU grep': { command: 'LC_ALL=C grep', version: '--version' },
  'GNU sort': { command: 'LC_ALL=C sort', version: '--version' },
  awk: { command: 'LC_ALL=C awk', version: '-W version' },
};

export const PEER_VARIABLES = Object.values(PEERS)
  .filter(({ variable }) => variable)
  .map(({ variable, is }) => `  ${variable.padEnd(19)} ${is}`)
  .join('\n');

/** The program that `describe` makes of a peer's command, named with its version; or else why the peer is missing. */
export function peer(name, describe) {
  const { variable, version, command = process.env[variable] } = PEERS[name];
  if (!command) return { name, missing: `set ${variable}` };
  if (!version) return { name, ...describe(command) };
  let printed;
  try {
    printed = shell(`${command} ${version}`);
  } catch {
    return { name, missing: `${quote(command)} does not tell its version` };
  }
  return { name: `${name} ${/\d+\.\d[\w.-]*/.exec(printed)}`, ...describe(command) };
}
