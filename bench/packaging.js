import { join } from 'node:path';
import { quote, shell, SURTKIT } from './measure.js';
import { peer } from './peers.js';

export const withGoals = {
  'package/crawl': async ({ inputs, scratch }) => {
    const input = quote(await inputs.file('crawl.warc.gz'));
    const output = quote(join(scratch, 'crawl.wacz'));
    // The tools differ on what a page is, but must index the same responses.
    const countResponses = `unzip -p ${output} 'indexes/index.cdx*' | gzip -dcf | grep -c '"status"'`;
    const read = () => ({ count: Number(shell(`${countResponses} && rm ${output}`)) });
    return {
      programs: [
        peer('py-wacz', (command) => ({ command: `${command} create ${input} --detect-pages -o ${output}`, read })),
        { name: 'surtkit', command: `${SURTKIT} index ${input} -o ${output}`, read, goals: { 'py-wacz': 3 } },
      ],
    };
  },
};
