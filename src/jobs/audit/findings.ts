/** A line at fault. */
export interface Example {
  readonly file: string;
  /** The line number, from 1. In a ZipNum it counts through all blocks. */
  readonly line: number;
  /** What is wrong, or the start of the line. */
  readonly detail: string;
}

/** How often something was found, and its first few places. */
export interface Finding {
  count: number;
  readonly examples: Example[];
}

const MAX_EXAMPLES = 5;
const MAX_DETAIL = 400;

export const noFinding = (): Finding => ({ count: 0, examples: [] });

export function note(finding: Finding, file: string, line: number, detail: string): void {
  if (finding.count++ < MAX_EXAMPLES) finding.examples.push({ file, line, detail: detail.slice(0, MAX_DETAIL) });
}

/** Adds what was found in a chunk that starts after `linesBefore` lines. */
export function addFinding(total: Finding, { count, examples }: Finding, linesBefore: number): void {
  total.count += count;
  for (const example of examples.slice(0, MAX_EXAMPLES - total.examples.length)) {
    total.examples.push({ ...example, line: example.line + linesBefore });
  }
}
