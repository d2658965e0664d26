import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Spool } from '../../src/jobs/extract/spool.js';
import { folderWith } from '../support/files.js';

test('outputs whose long names start alike keep their downloads apart', async () => {
  const folder = folderWith();
  const spools = ['a', 'b'].map((end) => new Spool(join(folder, `${'x'.repeat(200)}${end}.warc.gz`)));
  const slots = spools.map((spool) => spool.reserve(1));
  for (const [i, spool] of spools.entries()) await spool.fill(slots[i], 'range', () => Buffer.from([i]));
  expect(spools.map((spool, i) => spool.read(slots[i], 0, 1)[0])).toEqual([0, 1]);
  for (const spool of spools) spool.close(true);
});
