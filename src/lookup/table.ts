import { IndexLine, type LineOrigin } from '../cdx/line.js';
import { compareText } from '../cdx/order.js';
import { SNIFF_SIZE, sniffFormat } from '../cdx/sniff.js';
import type { ByteString } from '../core/byte-string.js';
import { bytesSource, readInPieces, whenReady } from '../core/byte-source.js';
import { collectBytes } from '../core/bytes.js';
import { SurtkitError } from '../core/errors.js';
import type { Stop } from '../core/pace.js';
import { MAX_INFLATED } from '../core/runtime.js';
import { entryName } from '../source/entry-name.js';
import type { IndexContext } from './context.js';
import type { IndexFile } from './index-files.js';
import type { Syntax } from './line-walker.js';
import { mergeScans, type Eager, type KeyRange, type Scan } from './scan.js';
import type { Question } from './servers/types.js';
import { Shards } from './shards.js';
import { SortedFile } from './sorted-file.js';
import { summarySyntax, ZipNum } from './zipnum.js';

/**
 * Which part of a table with servers a scan reads: its files, or its servers, which are asked a question. A server
 * refuses a scan that says neither, since it cannot be read by keys alone.
 */
export type Scanning = 'files' | Question;

/** Index lines in order, whatever their layout. */
export interface Table {
  /** The underlying table, including the lines that access rules hide. */
  readonly unguarded?: Table;
  readonly hasServers?: boolean;
  scan(range: KeyRange, reverse: boolean, signal?: Stop, scanning?: Scanning): Scan<IndexLine>;
  /** Returns a snapshot for one query to read throughout. Only a table that can change has this method. */
  pinned?(): Eager<Table>;
  /** Lists the aliases of a key, whose captures an exact lookup also finds. Only a snapshot from `pinned` has any. */
  readonly aliasesOf?: (key: ByteString) => readonly ByteString[];
}

export const hasServers = (table: Table): boolean => (table.unguarded ?? table).hasServers === true;

/** A table without its servers. */
export const filesOf = (table: Table): Table =>
  hasServers(table) ? { scan: (range, reverse, signal) => table.scan(range, reverse, signal, 'files') } : table;

const withTraitsOf = (table: Table, inner: Table): Table => ({
  scan: (...range) => table.scan(...range),
  aliasesOf: inner.aliasesOf,
  hasServers: hasServers(inner),
});

/** Applies `wrap` to a table and to each of its later snapshots, and keeps their aliases and servers. */
export function wrapTable(table: Table, wrap: (inner: Table) => Table): Table {
  const wrapWhole = (inner: Table): Table =>
    inner.aliasesOf || hasServers(inner) ? withTraitsOf(wrap(inner), inner) : wrap(inner);
  const whole = wrapWhole(table);
  if (!table.pinned) return whole;
  let latest: { readonly inner: Table; readonly wrapped: Table } | undefined;
  function wrapPinned(inner: Table): Table {
    if (latest?.inner !== inner) latest = { inner, wrapped: wrapWhole(inner) };
    return latest.wrapped;
  }
  return {
    scan: (...range) => whole.scan(...range),
    hasServers: hasServers(table),
    pinned: () => whenReady(table.pinned!(), wrapPinned),
  };
}

const UNSEARCHABLE = {
  gzip: 'a plainly gzipped index cannot be searched (for a ZipNum, open its .idx)',
  unkeyed: 'its first two columns are not key and timestamp, so it cannot be searched',
  json: 'JSON lines cannot be searched',
  csv: 'CSV cannot be searched',
  parquet: 'Parquet cannot be searched',
  empty: 'it is empty',
};

export function originOfFile({ source, head, packageFile, innerPackage }: IndexFile): LineOrigin {
  const withInner = (outer: string): string => (innerPackage === undefined ? outer : entryName(outer, innerPackage));
  const inPackage = packageFile && { name: withInner(packageFile.baseName), location: withInner(packageFile.name) };
  return { name: source.name, legend: 'legend' in head ? head.legend : undefined, package: inPackage };
}

function lineSyntax(origin: LineOrigin, { report }: IndexContext): Syntax<IndexLine> {
  return { parse: (text) => IndexLine.parse(text, origin), positionOf: IndexLine.positionOf, onDamage: report };
}

async function openZipNum(file: IndexFile, metaShard: string | undefined, context: IndexContext): Promise<ZipNum> {
  const summary = new SortedFile(file.source, summarySyntax(metaShard === undefined ? 'tab' : 'meta'), context);
  const shards = await Shards.open(file.place, metaShard, context);
  if (!file.source.remote && !file.packageFile) await shards.hold();
  return new ZipNum(summary, shards, lineSyntax(originOfFile(file), context));
}

/** Inflates a gzipped index into memory, since it cannot be searched in place. */
async function inflated(file: IndexFile, { runtime }: IndexContext): Promise<IndexFile> {
  const { name } = file.source;
  const stored = await collectBytes(readInPieces(file.source, 8 << 20), MAX_INFLATED, name);
  let bytes: Uint8Array;
  try {
    bytes = await runtime.gunzip(stored);
  } catch {
    const reason =
      'the gzip data is corrupt or inflates to more than 256 MiB; if it is sound, convert it with `surtkit merge`';
    throw new SurtkitError('unreadable', reason, { file: name });
  }
  const head = sniffFormat(runtime.toText(bytes.subarray(0, SNIFF_SIZE)), name);
  return { ...file, source: bytesSource(bytes, name), head };
}

/** Opens an index file for searching. A WACZ may have its index gzipped as a whole, which other files may not. */
export async function openTable(found: IndexFile, context: IndexContext): Promise<Table> {
  const file = found.packageFile && found.head.kind === 'gzip' ? await inflated(found, context) : found;
  const { head, source } = file;
  if (head.kind !== 'lines' && head.kind !== 'summary') {
    throw new SurtkitError('unsupported', `${UNSEARCHABLE[head.kind]}; convert it with \`surtkit merge\``, {
      file: source.name,
    });
  }
  const table =
    head.kind === 'summary'
      ? await openZipNum(file, head.metaShard, context)
      : new SortedFile(source, lineSyntax(originOfFile(file), context), context);
  await table.check();
  return table;
}

/** Wraps a table so that it is reopened if a scan's first read finds that its file has changed. */
export function renewing(first: Table, reopen: () => Promise<Table>): Table {
  let table = first;
  return {
    scan(range, reverse, signal) {
      const scanned = table;
      let scan = scanned.scan(range, reverse, signal);
      let hasBegun = false;
      async function renew(error: unknown): Promise<IndexLine[] | undefined> {
        if (!(error instanceof SurtkitError) || error.code !== 'changed') throw error;
        if (table === scanned) table = await reopen();
        scan = table.scan(range, reverse, signal);
        return scan();
      }
      return () => {
        if (hasBegun) return scan();
        hasBegun = true;
        try {
          const lines = scan();
          return lines instanceof Promise ? lines.catch(renew) : lines;
        } catch (error) {
          return renew(error);
        }
      };
    },
  };
}

/** Several tables as one. A line that two of them hold comes once, as it would after a merge. */
export function joinTables(tables: readonly Table[]): Table {
  if (tables.length === 1) return tables[0];
  const pinAll = async (): Promise<Table> =>
    joinTables(await Promise.all(tables.map(async (table) => table.pinned?.() ?? table)));
  const hasAliases = tables.some(({ aliasesOf }) => aliasesOf);
  return {
    pinned: tables.some((table) => table.pinned !== undefined) ? pinAll : undefined,
    aliasesOf: hasAliases ? (key) => tables.flatMap(({ aliasesOf }) => aliasesOf?.(key) ?? []) : undefined,
    hasServers: tables.some(hasServers),
    scan(range, reverse, signal, scanning) {
      const scanned = typeof scanning === 'object' ? tables.filter(hasServers) : tables;
      const scans = scanned.map((table) => table.scan(range, reverse, signal, scanning));
      const sign = reverse ? -1 : 1;
      return mergeScans(
        scans,
        (a, b) =>
          sign *
          (compareText(a.text, b.text) ||
            compareText(a.origin.package?.location ?? '', b.origin.package?.location ?? '')),
        true,
      );
    },
  };
}
