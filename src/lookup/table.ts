import { IndexLine, type LineOrigin } from '../cdx/line.js';
import { compareText } from '../cdx/order.js';
import { SurtkitError } from '../core/errors.js';
import type { Stop } from '../core/pace.js';
import type { IndexContext } from './context.js';
import type { IndexFile } from './index-files.js';
import type { Syntax } from './line-walker.js';
import { mergeScans, type KeyRange, type Scan } from './scan.js';
import { Shards } from './shards.js';
import { SortedFile } from './sorted-file.js';
import { summarySyntax, ZipNum } from './zipnum.js';

/** Index lines in order, whatever their layout. */
export interface Table {
  scan(range: KeyRange, reverse: boolean, signal?: Stop): Scan<IndexLine>;
}

const UNSEARCHABLE = {
  gzip: 'a plainly gzipped index cannot be searched (for a ZipNum, open its .idx)',
  unkeyed: 'its first two columns are not key and timestamp, so it cannot be searched',
  json: 'JSON lines cannot be searched',
  csv: 'CSV cannot be searched',
  parquet: 'Parquet cannot be searched',
  empty: 'it is empty',
};

export function originOfFile({ source, head, packageFile }: IndexFile): LineOrigin {
  const inPackage = packageFile && { name: packageFile.baseName, location: packageFile.name };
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

export async function openTable(file: IndexFile, context: IndexContext): Promise<Table> {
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

/** A table that is opened anew if a scan finds, before its first line, that its file has changed. */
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
        return scan().catch(renew);
      };
    },
  };
}

/** Several tables as one. A line that two of them hold comes once, as it would after a merge. */
export function joinTables(tables: readonly Table[]): Table {
  if (tables.length === 1) return tables[0];
  return {
    scan(range, reverse, signal) {
      const scans = tables.map((table) => table.scan(range, reverse, signal));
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
