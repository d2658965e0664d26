import { auditTask } from './collection/audit-task.js';
import { rekeyTask } from './collection/rekey.js';
import { rangeTask } from './indexer/range-task.js';
import { convertTask } from './sort/convert.js';
import { sortTask } from './sort/sort-task.js';
import { serveTasks } from './threads/serve.js';

void serveTasks([rangeTask, sortTask, convertTask, rekeyTask, auditTask]);
