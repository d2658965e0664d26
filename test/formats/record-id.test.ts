import { expect, test } from 'vitest';
import { gzipped, record } from '../support/archives.js';
import { fileWith, linesOf, surtkit } from '../support/files.js';

test('the column u holds the record ID, from an archive and from CDXJ', () => {
  const warc = fileWith('a.warc.gz', gzipped([record({ fields: { 'WARC-Record-ID': '<urn:uuid:1>' } })]));
  const cdxj = fileWith('a.cdxj', surtkit(['index', warc, '--fields', 'warc-record-id']).stdout);
  for (const command of [
    ['index', warc],
    ['merge', cdxj],
  ]) {
    expect(linesOf(surtkit([...command, '--legend', 'N b u']).stdout)).toEqual([
      ' CDX N b u',
      'com,example)/ 20200102030405 <urn:uuid:1>',
    ]);
  }
});
