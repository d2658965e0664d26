import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openArchive } from '../../src/node.js';
import { external, lacksExternal, ROOT, toArray } from '../support/files.js';

/** For each public file, what Python warcio's `content_stream()` gives: rows of offset, size and hash. */
const RECORDED = JSON.parse(readFileSync(join(ROOT, 'test/fixtures/warcio-payloads.json'), 'utf8'));

/** These have no usable offsets, and warcio fails on them after one record at most; or they hold no archive. */
const REFUSED = /\.lz4$|example-bad(?:-non-chunked)?\.warc\.gz|invalid_example_1/;

const hashOf = (bytes) => createHash('sha256').update(bytes).digest('hex').slice(0, 16);
const payloadOf = async (record) => Buffer.concat(await toArray(record.payload()));
const rowOf = (offset, bytes) => `${offset} ${bytes.length} ${hashOf(bytes)}`;

// Each of these turns our payload into what warcio makes of the record.
const plus = (text) => (payload) => Buffer.concat([payload, Buffer.from(text)]);
const lessLastByte = (payload) => payload.subarray(0, -1);
const nothing = () => Buffer.alloc(0);
const lessTwoLines = (payload) => Buffer.from(payload.toString('latin1').split('\n').slice(2).join('\n'), 'latin1');

const TOO_LONG = 'the Content-Length is too long, and warcio reads into the separator';
const TOO_SHORT = 'the Content-Length is too short, and warcio loses the last byte';
const NO_HTTP = 'the block is not HTTP, and warcio takes it for HTTP headers';

/** Payloads that differ: the file, the record's offset, the reason, and how warcio's follows from ours. */
const OTHER_PAYLOADS = [
  ['link-extraction-test.warc', 1696, TOO_SHORT, lessLastByte],
  ['link-extraction-test.warc', 3595, TOO_LONG, plus('\r\n\r')],
  ['example-extra.warc', 3207, TOO_SHORT, lessLastByte],
  ['example-space-in-url.arc', 151, TOO_LONG, plus('\n')],
  ['example-bad-length.warc', 3370, TOO_LONG, plus('\r\n')],
  ['date_resolution_microsecond.warc.gz', 0, TOO_LONG, plus('\n\n')],
  ['date_resolution_nanosecond.warc.gz', 0, TOO_LONG, plus('\n\n')],
  ['alexa_short_header.arc.gz', 161, NO_HTTP, nothing],
  ['bad.arc', 202, NO_HTTP, nothing],
];

const offsetOf = (row) => row.split(' ')[0];
const withoutOffset = (row) => row.slice(row.indexOf(' '));

/** Files in which the records themselves differ: the reason, and what holds instead. */
const OTHER_RECORDS = {
  'clipped.warc.gz': ['warcio hands out a record that is cut short', (ours) => expect(ours).toEqual([])],
  'empty-gzips.warc.gz': [
    'warcio counts empty members as part of the next record',
    (ours, theirs) => expect(ours.map(withoutOffset)).toEqual(theirs.map(withoutOffset)),
  ],
  'example-wrong-chunks.warc.gz': [
    'warcio cannot read a record that is spread over several members; the page is that of example.arc',
    (ours) => {
      const page = RECORDED['webrecorder+warcio/example.arc'][1];
      expect(ours.map(withoutOffset)).toEqual([page, rowOf(0, nothing())].map(withoutOffset));
    },
  ],
  'link-extraction-test.warc': [
    'warcio fails on the last response, which has no target URI',
    (ours, theirs) => {
      expect(ours.slice(0, -1)).toEqual(theirs.slice(0, -1));
      expect([offsetOf(ours.at(-1)), theirs.at(-1)]).toEqual(['10562', 'AttributeError']);
    },
  ],
};

function asWarcioReads(payload, record, name) {
  // warcio counts the version lines of an ARC's first record as its header, although its length covers them.
  if (record.format === 'arc' && record.type === 'warcinfo') return lessTwoLines(payload);
  const difference = OTHER_PAYLOADS.find(([file, offset]) => file === name && offset === record.offset);
  return difference ? difference[3](payload) : payload;
}

describe.skipIf(lacksExternal)('the payloads of Python warcio', () => {
  const names = Object.keys(RECORDED);

  test.each(names.filter((name) => !REFUSED.test(name)))('%s', async (name) => {
    const archive = await openArchive(external('archives/public', name), { onDamage: () => {} });
    const ours = [];
    for await (const record of archive.records()) {
      const payload = await payloadOf(record);
      const again = await payloadOf(await archive.recordAt(record.offset, record.filename));
      expect(hashOf(again), `recordAt(${record.offset})`).toBe(hashOf(payload));
      ours.push(rowOf(record.offset, asWarcioReads(payload, record, basename(name))));
    }
    await archive.close();
    const difference = OTHER_RECORDS[basename(name)];
    if (difference) difference[1](ours, RECORDED[name]);
    else expect(ours).toEqual(RECORDED[name]);
  });

  test.each(names.filter((name) => REFUSED.test(name)))('%s is refused', async (name) => {
    const reading = openArchive(external('archives/public', name)).then((archive) =>
      toArray(archive.records()).finally(() => archive.close()),
    );
    await expect(reading).rejects.toMatchObject({ code: 'unsupported' });
  });
});
