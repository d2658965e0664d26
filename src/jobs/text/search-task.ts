import type { Task } from '../../node/threads/task.js';
import type { RecordBatch } from './search-records.js';
import type { Verdict } from './verdict.js';

/** The HTML parser is loaded only by threads that are given this task. */
export const searchTask: Task<RecordBatch, { verdicts: (Verdict | undefined)[] }> = {
  name: 'search',
  async run(batch, signal) {
    const { searchRecords } = await import('./search-records.js');
    return { verdicts: await searchRecords(batch, signal) };
  },
};
