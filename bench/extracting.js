import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { indexArchives } from 'surtkit/node';
import { quote, shell, SURTKIT } from './measure.js';
import { peer } from './peers.js';

/** A tenth of all URLs, which lie all over the archive. */
const TENTH = '[0-9][07][^0-9]*$';

async function countResponses(path) {
  let count = 0;
  for await (const { status } of indexArchives(path)) if (status !== undefined) count++;
  return { count };
}

export const withGoals = {
  'extract/crawl': async ({ inputs, scratch }) => {
    const archive = await inputs.file('crawl.warc.gz');
    const index = quote(join(scratch, 'crawl.cdxj'));
    const output = join(scratch, 'tenth.warc.gz');
    shell(`${SURTKIT} index ${quote(archive)} --records response -o ${index}`);
    const expression = quote(`warc-type == "response" && warc-target-uri =~ ".*${TENTH}"`);
    const jwarc = (command) => ({ command: `${command} filter ${expression} ${quote(archive)}`, read: countResponses });
    const ours = {
      name: 'surtkit',
      command: `${SURTKIT} extract ${index} '*' --filter ${quote(`url~${TENTH}`)} --archives ${quote(archive)} -o ${quote(output)}`,
      read: () => countResponses(output).finally(() => rmSync(output)),
      goals: { jwarc: 8 },
    };
    return { programs: [peer('jwarc', jwarc), ours] };
  },
};
