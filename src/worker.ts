import { encodeTask } from './formats/rows/encode.js';
import { auditTask } from './jobs/audit/audit-task.js';
import { screenTask } from './jobs/extract/screening.js';
import { rangeTask } from './jobs/index/range-task.js';
import { blockTask } from './jobs/index/read-ahead.js';
import { convertTask } from './jobs/merge/convert.js';
import { inOrderTask } from './jobs/merge/in-order.js';
import { titleTask } from './jobs/package/title-task.js';
import { selectTask } from './jobs/pass/select-task.js';
import { rekeyTask } from './jobs/rekey/rekey.js';
import { candidatesTask } from './jobs/sample/candidates.js';
import { countTask } from './jobs/stats/count-task.js';
import { searchTask } from './jobs/text/search-task.js';
import { verifyTask } from './jobs/verify/verify-task.js';
import { serveTasks } from './node/threads/worker-loop.js';
import { sortTask } from './sort/sort-task.js';

void serveTasks([
  rangeTask,
  screenTask,
  blockTask,
  titleTask,
  sortTask,
  convertTask,
  encodeTask,
  inOrderTask,
  rekeyTask,
  auditTask,
  selectTask,
  countTask,
  candidatesTask,
  verifyTask,
  searchTask,
]);
