import { formatPatch, FILE_HEADERS_ONLY, type StructuredPatchHunk } from 'diff';

const CONTEXT = 3;

const linesOf = (text: string): string[] => text.split(/(?<=\n)/);

function marked(mark: string, line: string): string[] {
  return line.endsWith('\n') ? [mark + line.slice(0, -1)] : [mark + line, '\\ No newline at end of file'];
}

/**
 * The unified diff of two texts that have the same number of lines. A general diff would search for lines that have
 * moved, in a time that grows with the square of the changes.
 */
export function diffByLine(path: string, before: string, after: string): string {
  const oldLines = linesOf(before);
  const newLines = linesOf(after);
  const ranges: { start: number; end: number }[] = [];
  for (const [at, line] of oldLines.entries()) {
    if (line === newLines[at]) continue;
    const start = Math.max(0, at - CONTEXT);
    const end = Math.min(oldLines.length, at + 1 + CONTEXT);
    const last = ranges.at(-1);
    if (last && start <= last.end) last.end = end;
    else ranges.push({ start, end });
  }
  const hunks = ranges.map(({ start, end }): StructuredPatchHunk => {
    const lines = oldLines.slice(start, end).flatMap((line, i) => {
      const newLine = newLines[start + i];
      return line === newLine ? marked(' ', line) : [...marked('-', line), ...marked('+', newLine)];
    });
    return { oldStart: start + 1, oldLines: end - start, newStart: start + 1, newLines: end - start, lines };
  });
  const names = { oldFileName: `a/${path}`, newFileName: `b/${path}`, oldHeader: undefined, newHeader: undefined };
  return formatPatch({ ...names, hunks }, FILE_HEADERS_ONLY);
}
