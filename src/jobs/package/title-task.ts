import type { Task } from '../../node/threads/task.js';

/** Records of one WARC that hold pages. */
export interface PageRecords {
  readonly path: string;
  readonly isGzipped: boolean;
  readonly offsets: readonly number[];
}

export const titleTask: Task<{ batch: readonly PageRecords[] }, { titles: string[] }> = {
  name: 'titles',
  async run({ batch }, signal) {
    // The import is deferred, so that threads that only index do not load the HTML parser and the charset tables.
    const { readTitles } = await import('./titles.js');
    const titles: string[] = [];
    for (const records of batch) titles.push(...(await readTitles(records, signal)));
    return { titles };
  },
};
