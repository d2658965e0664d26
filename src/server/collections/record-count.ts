// OutbackCDX's /NAME/stats.
import { rulesInForce } from '../pages/counting/versions.js';
import { overviewOf } from '../pages/overview.js';
import type { Visit } from '../request-context.js';
import { jsonReply, reply, type Reply } from './exchange.js';

/**
 * Answers with the number of captures. `estimateStored` is cheap, but is unused under access rules: it counts hidden
 * lines.
 */
export async function recordCount(visit: Visit, estimateStored: () => Promise<number>): Promise<Reply> {
  const rules = await rulesInForce(visit.lease, visit.user);
  if (rules.name === '') return jsonReply({ estimatedRecordCount: await estimateStored() });
  const { value, activity } = await overviewOf(visit);
  if (value) return jsonReply({ estimatedRecordCount: value.total.captures });
  if (activity === 'refused')
    return reply(503, "the index is remote; have it counted on the collection's front page\n");
  return reply(503, 'the captures that the access rules show are still being counted\n', { 'retry-after': '5' });
}
