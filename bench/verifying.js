import { quote, SURTKIT } from './measure.js';
import { peer } from './peers.js';

// Both programs end with another status than 0 if they find a fault, which fails the row.
export const withGoals = {
  'verify/crawl': async ({ inputs }) => {
    const input = quote(await inputs.file('crawl.warc.gz'));
    return {
      programs: [
        peer('jwarc', (command) => ({ command: `${command} validate ${input}` })),
        { name: 'surtkit', command: `${SURTKIT} verify ${input}`, goals: { jwarc: 3 } },
      ],
    };
  },
};
