import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { auditIndex, openIndex, readText } from '../../src/node.js';
import { record } from '../support/archives.js';
import { runs, surtkit } from '../support/files.js';
import { indexOf, line } from '../support/indexes.js';
import { collectionOf, SOURCES } from './sources.js';

const url = 'http://a.com/p';
const day = (number) => `2024-03-${String(number).padStart(2, '0')}T00:00:00Z`;
const digestOf = (text) => `sha1:${createHash('sha1').update(text).digest('hex')}`;
const page = (number, body, headers = '', more = {}) =>
  record({ url, date: day(number), body, http: `HTTP/1.1 200 OK${headers}`, ...more });
const redirect = (number) => page(number, '', '', { http: 'HTTP/1.1 302 Found\r\nLocation: /away' });
const revisit = (number, profile, fields, http) =>
  record({
    type: 'revisit',
    url,
    date: day(number),
    body: '',
    http,
    fields: { 'WARC-Profile': `http://netpreserve.org/warc/1.1/revisit/${profile}`, ...fields },
  });
const unchanged = (fields, http, number = 20) => revisit(number, 'server-not-modified', fields, http);
const identical = (text, fields, number = 20) =>
  revisit(number, 'identical-payload-digest', { 'WARC-Payload-Digest': digestOf(text), ...fields }, 'HTTP/1.1 200 OK');
const withId = (id) => ({ fields: { 'WARC-Record-ID': `<urn:${id}>` } });
const MONDAY = 'Mon, 01 Jan 2024 00:00:00 GMT';

const RESOLVED = {
  'an ETag, past a later version': [
    page(1, 'right', '\r\nETag: "1"'),
    page(2, 'wrong', '\r\nETag: "2"'),
    unchanged({ 'WARC-Etag': 'W/"1"' }),
  ],
  'Last-Modified in a 304': [
    page(1, 'right', `\r\nLast-Modified: ${MONDAY}`),
    page(2, 'wrong'),
    unchanged({}, `HTTP/1.1 304 Not Modified\r\nLast-Modified: ${MONDAY}`),
  ],
  'time alone, past a redirect, HEAD, notes and a namesake': [
    page(1, 'wrong'),
    page(2, 'right'),
    redirect(3),
    page(4, '', '\r\nContent-Length: 5'),
    record({ url, date: day(5), type: 'metadata' }),
    page(6, 'wrong', '', { url: 'http://a.com/P' }),
    unchanged({}),
    page(21, 'wrong'),
  ],
  'a record ID within one second': [
    page(1, 'wrong', '', withId('a')),
    page(1, 'right', '', withId('b')),
    unchanged({ 'WARC-Refers-To': '<urn:b>', 'WARC-Refers-To-Date': day(1) }),
  ],
  'a date shared with a redirect and notes': [
    redirect(1),
    record({ url, date: day(1), type: 'metadata' }),
    page(1, 'right'),
    unchanged({ 'WARC-Refers-To-Date': day(1) }),
  ],
  'a digest, where the date leads to another payload': [
    page(1, 'wrong'),
    page(2, 'right'),
    identical('right', { 'WARC-Refers-To-Date': day(1) }),
  ],
  'another revisit': [
    page(1, 'right', '', { url: 'http://b.com/' }),
    identical('right', { 'WARC-Refers-To-Target-URI': 'http://b.com/' }, 2),
    identical('right', { 'WARC-Refers-To-Date': day(2) }),
  ],
  'a long series of revisits': [
    page(1, 'right'),
    ...Array.from({ length: 19 }, (_, i) => unchanged({ 'WARC-Refers-To-Date': day(i + 1) }, undefined, i + 2)),
  ],
};

const UNRESOLVED = {
  'another ETag': [page(1, 'wrong', '\r\nETag: "2"'), unchanged({ 'WARC-Etag': '"1"' })],
  'only an empty redirect': [redirect(1), unchanged({})],
  'another digest': [page(1, 'wrong'), identical('right', { 'WARC-Refers-To-Date': day(1) })],
  'a date with no capture': [page(1, 'wrong'), unchanged({ 'WARC-Refers-To-Date': day(2) })],
  'two pages in the referred second': [page(1, 'a'), page(1, 'b'), unchanged({ 'WARC-Refers-To-Date': day(1) })],
  'revisits that refer to each other': [
    identical('right', { 'WARC-Refers-To-Date': day(20) }, 19),
    identical('right', { 'WARC-Refers-To-Date': day(19) }),
  ],
};

describe.each(SOURCES)('from a source of kind %s,', (source) => {
  async function textOfRevisit(records) {
    const { index } = await collectionOf(source, records);
    return readText(await index.lookup(url, { from: '20240320' }).first(), { index });
  }

  test.each(Object.keys(RESOLVED))('an original is found by %s', async (name) => {
    expect(await textOfRevisit(RESOLVED[name])).toBe('right');
  });

  test.each(Object.keys(UNRESOLVED))('a revisit is unresolved with %s', async (name) => {
    await expect(textOfRevisit(UNRESOLVED[name])).rejects.toThrow(/original is not in the index/);
  });

  test('the revisit of a POST has its original under another POST key', async () => {
    const post = (id, body) =>
      record({
        type: 'request',
        url,
        http: `POST /p HTTP/1.1\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: ${body.length}`,
        body,
        fields: { 'WARC-Concurrent-To': `<urn:${id}>` },
      });
    const records = [page(1, 'right', '', withId('a')), post('a', 'n=1')];
    records.push(identical('right', withId('b').fields), post('b', 'n=2'));
    const { index } = await collectionOf(source, records, { postAppend: true });
    const capture = await index.lookup(url, { body: 'n=2' }).first();
    expect((await index.originalOf(capture)).extra.requestBody).toBe('n=1');
    expect(await readText(capture, { index })).toBe('right');
  });
});

test('lookup and audit go by the records too, and a redirect needs no original', async () => {
  const moved = revisit(21, 'identical-payload-digest', {}, 'HTTP/1.1 301 Moved\r\nLocation: /new');
  const { location } = await collectionOf('WACZ', [...RESOLVED['an ETag, past a later version'], moved]);
  const { stdout } = surtkit(['lookup', location, url, '--from', '20240320', '--resolve-revisits']);
  expect(stdout).toMatch(/"resolved".*"orig.timestamp": "20240301000000".*\n.*"301".*"resolved"/);
  expect((await auditIndex(location, { archives: location })).unresolvedRevisits.count).toBe(0);
});

test('with the index alone, a 304 is resolved only if all earlier pages are the same', async () => {
  const notModified = { mime: 'warc/revisit', status: '304', digest: digestOf('') };
  const lines = [{ digest: 'A' }, notModified, { digest: 'B' }, notModified];
  const index = await openIndex(indexOf(lines.map((fields, i) => line(url, `202${i}0101000000`, fields))));
  const captures = await index.lookup(url, { resolveRevisits: true }).toArray();
  await index.close();
  expect(captures.map(({ extra }) => extra?.revisit)).toEqual([undefined, 'resolved', undefined, 'unresolved']);
});

test('one revisit gets the same original as each of many', async () => {
  const fields = fc.record({
    url: fc.constantFrom(url, 'https://a.com/p', 'http://a.com/P'),
    digest: fc.constantFrom('A', 'B'),
    status: fc.constantFrom('200', '404', undefined),
    mime: fc.constantFrom('text/html', 'warc/revisit'),
  });
  const property = fc.asyncProperty(fc.array(fields, { minLength: 1, maxLength: 10 }), async (all) => {
    const lines = all.map((own, i) => line(url, `202${i}0101000000`, { ...own, offset: String(i) }));
    const index = await openIndex(indexOf(lines));
    const listed = await index.lookup(url).toArray();
    const resolved = await index.lookup(url, { resolveRevisits: true }).toArray();
    for (const [i, capture] of listed.entries()) {
      const original = capture.mime === 'warc/revisit' ? await index.originalOf(capture) : undefined;
      expect(resolved[i].extra?.['orig.timestamp']).toBe(original?.timestamp);
    }
    await index.close();
  });
  await fc.assert(property, runs(40));
});
