import type { Collection } from '../../collection/collection.js';
import { readBatch } from '../outback/batch.js';
import { reply, type PlainRequest, type Reply } from './exchange.js';

/** A batch is held in memory whole. */
const MAX_BODY = 32 << 20;

const tooLarge = (): Reply => reply(413, `a batch may have at most ${MAX_BODY >> 20} MiB; split it\n`);

/** Answers OutbackCDX's add or delete. The collection is opened, or made, only once the batch has proved sound. */
export async function post(
  request: PlainRequest,
  parameters: URLSearchParams,
  isDeletion: boolean,
  open: () => Promise<Collection>,
): Promise<Reply> {
  if (Number(request.header('content-length')) > MAX_BODY) return tooLarge();
  if ((request.header('content-encoding') ?? 'identity') !== 'identity')
    return reply(415, 'a batch must be sent uncompressed\n');
  const body = await request.readBody(MAX_BODY);
  if (body === undefined) return tooLarge();
  const { batch, skipped } = readBatch(body, parameters, isDeletion);
  const { added, deleted, withheld } = await (await open()).write(batch);
  let text = isDeletion
    ? `Deleted ${deleted + batch.unalias.length} records\n`
    : `Added ${added + batch.alias.length} records\n`;
  if (withheld > 0) text += `Withheld ${withheld} records that were removed earlier\n`;
  if (skipped.count > 0) text += `Skipped ${skipped.count} bad lines, of which the first is ${skipped.first}\n`;
  return reply(200, text);
}
