import type { LineOrigin } from '../../cdx/line.js';
import type { IndexPart } from '../../formats/index-parts.js';
import { LineScanner, type Edges } from '../../formats/line-scanner.js';
import type { Query } from '../../lookup/query.js';
import type { KeyRange } from '../../lookup/scan.js';
import { compileScannerTest, type ScannerTest } from './line-test.js';

/** A part of an index, and the conditions that select its lines. */
export interface PartQuery extends IndexPart, Pick<Query, 'filter'> {
  readonly range: KeyRange;
  /** The bounds of the timestamps, if there are any. */
  readonly times?: KeyRange;
}

type Scan = (visit: (line: LineScanner) => void, endRun?: () => void) => Edges;

/** The last part's compiled filters. The next part mostly has the same, and a regular expression is slow to compile. */
let compiled: { readonly filters: string; readonly test: ScannerTest } | undefined;

/** The scanner of the last part, which knows the layouts of its index already. */
let scanner: LineScanner | undefined;

function scannerOf(origin: LineOrigin): LineScanner {
  if (!scanner || JSON.stringify(scanner.origin) !== JSON.stringify(origin)) scanner = new LineScanner(origin);
  return scanner;
}

async function testOf(filter: NonNullable<Query['filter']>): Promise<ScannerTest> {
  const filters = JSON.stringify(filter);
  if (compiled?.filters !== filters) compiled = { filters, test: await compileScannerTest(filter) };
  return compiled.test;
}

/** Prepares a scan of the selected lines. The scan is synchronous, since it uses the thread's shared `runBytes`. */
export async function prepareScan(part: PartQuery): Promise<Scan> {
  const { filter, times, range, origin } = part;
  const passes = filter === undefined ? undefined : await testOf(filter);
  return (visit, endRun) => {
    const visitIfMeant = (line: LineScanner): boolean => {
      if (times && (line.timestamp < times.start || line.timestamp >= times.end)) return false;
      if (passes && !passes(line)) return false;
      visit(line);
      return true;
    };
    return scannerOf(origin).scan(part, range, visitIfMeant, endRun);
  };
}
