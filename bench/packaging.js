import { join } from 'node:path';
import { quote, shell, SURTKIT } from './measure.js';
import { peer } from './peers.js';

export const withGoals = {
  'package/crawl': async ({ inputs, scratch }) => {
    const input = quote(await inputs.file('crawl.warc.gz'));
    const output = quote(join(scratch, 'crawl.wacz'));
    // Both must list the same pages. The first line of the list is its header.
    const read = () => ({
      count: Number(shell(`unzip -p ${output} pages/pages.jsonl | wc -l && rm ${output}`)) - 1,
    });
    return {
      programs: [
        peer('py-wacz', (command) => ({ command: `${command} create ${input} --detect-pages -o ${output}`, read })),
        { name: 'surtkit', command: `${SURTKIT} index ${input} -o ${output}`, read, goals: { 'py-wacz': 3 } },
      ],
    };
  },
};
