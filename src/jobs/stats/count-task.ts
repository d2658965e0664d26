import type { Edges } from '../../formats/line-scanner.js';
import type { Task } from '../../node/threads/task.js';
import { prepareScan, type PartQuery } from '../pass/part-task.js';
import { Counter, type Dimension, type PartialCounts } from './counter.js';

export const countTask: Task<PartQuery & { readonly by: readonly Dimension[] }, Edges & PartialCounts> = {
  name: 'count',
  async run(part) {
    const scan = await prepareScan(part);
    const counter = await Counter.by(part.by);
    const edges = scan((line) => counter.add(line.parsed ?? line, line.sharedLength));
    return { ...edges, ...counter.partialCounts() };
  },
};
