import { openAsBlob, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { bytesSource } from '../src/core/byte-source.js';
import * as web from '../src/index.js';
import * as node from '../src/node.js';
import { findZipEntry } from '../src/source/zip.js';
import { zip } from './support/archives.js';
import { awkward, filesBelow, fileWith, folderWith, readLines, surtkit, textOf, toArray } from './support/files.js';
import { line } from './support/indexes.js';

const LINES = Array.from({ length: 1000 }, (_, i) => line(`http://example.com/${1000 + i}`));
const CAPTURES = LINES.map((text) => node.parseCdxj(text));
const INDEX = fileWith('index.cdxj', textOf(LINES));
const WARC = awkward('clean.warc.gz');
const PAGE = 'http://example.com/1000';
const RECORD = { warcHeaders: { statusline: 'WARC/1.1', headers: [] } };
const index = await node.openIndex(CAPTURES);
const blob = await openAsBlob(WARC);
const outputs = folderWith();
const output = join(outputs, 'out.cdxj');

/** What a call fails with, whether it throws, rejects or fails when iterated. */
async function failureOf(call) {
  try {
    const result = await call();
    if (result?.[Symbol.asyncIterator]) await toArray(result);
  } catch (error) {
    return error;
  }
}

const BAD_OPTION = { name: 'SurtkitError', code: 'bad-option' };

/** Each function with right arguments before its options, and one option that it takes. */
const CALLS = [
  ['surt', web.surt, [PAGE], 'dialect'],
  ['canonicalize', web.canonicalize, [PAGE], 'dialect'],
  ['explainSurt', web.explainSurt, [PAGE], 'dialect'],
  ['requestUrl', web.requestUrl, [PAGE], 'body'],
  ['pywbDialect', web.pywbDialect, [], 'stripWww'],
  ['waybackDialect', web.waybackDialect, [], 'legacyEscaping'],
  ['lookup', (...args) => index.lookup(...args), [PAGE], 'limit'],
  ['scan', (...args) => index.scan(...args), [], 'fields'],
  ['originalOf', (...args) => index.originalOf(...args), [CAPTURES[0]], 'timestamp'],
  ['bestCapture', web.bestCapture, [index, PAGE], 'closest'],
  ['captureOfRecord', web.captureOfRecord, [RECORD], 'postAppend'],
  ...Object.entries({ web, node }).flatMap(([entry, library]) => [
    [`openIndex of ${entry}`, library.openIndex, [CAPTURES], 'headers'],
    [`openArchive of ${entry}`, library.openArchive, [blob], 'onDamage'],
    [`indexArchives of ${entry}`, library.indexArchives, [blob], 'records'],
    [`readPayload of ${entry}`, library.readPayload, [CAPTURES[0]], 'archives'],
    [`readText of ${entry}`, library.readText, [CAPTURES[0]], 'index'],
  ]),
  ['readCapture', node.readCapture, [CAPTURES[0]], 'signal'],
  ['writeCaptures', node.writeCaptures, [CAPTURES, output], 'format'],
  ['writeIndex', node.writeIndex, [WARC, output], 'memory'],
  ['updateIndexes', node.updateIndexes, [WARC, outputs], 'threads'],
  ['mergeIndexes', node.mergeIndexes, [INDEX, output], 'dropArchives'],
  ['rekeyIndexes', node.rekeyIndexes, [INDEX, output], 'dialect'],
  ['auditIndex', node.auditIndex, [INDEX], 'archives'],
  ['collectStats', node.collectStats, [index], 'url'],
  ['sampleCaptures', node.sampleCaptures, [index], 'perYear'],
  ['readUrlList', node.readUrlList, [INDEX], 'column'],
  ['UrlFilter', (options) => new node.UrlFilter(options), [], 'allow'],
  ['createHandler', node.createHandler, [INDEX], 'hosts'],
  ['serve', node.serve, [INDEX], 'port'],
];

describe.each(CALLS)('%s', (_, call, args, option) => {
  test('refuses wrong options before it writes', async () => {
    const withOptions = (options) => failureOf(() => call(...args, options));
    const misspelled = await withOptions({ [option.slice(0, -1)]: 1 });
    expect(misspelled).toMatchObject({ ...BAD_OPTION, option, message: expect.stringContaining(`mean ${option}?`) });
    expect(await withOptions({ [option]: [5] })).toMatchObject({ ...BAD_OPTION, option });
    for (const options of [null, 'x', true, [], { constructor: 1 }])
      expect(await withOptions(options)).toMatchObject(BAD_OPTION);
    expect(filesBelow(outputs)).toEqual([]);
  });

  test.each([...args.keys()])('refuses a wrong argument %i', async (position) => {
    for (const wrong of [undefined, null, 5, {}, [null]])
      expect(await failureOf(() => call(...args.with(position, wrong), {}))).toMatchObject(BAD_OPTION);
  });
});

test('functions without options refuse wrong arguments', async () => {
  const { parseKey, domainOfKey, toHeritrixSurt, fromHeritrixSurt, toSurtPrefix, parseCdxj, formatCdxj } = web;
  const makers = [(given) => new web.PrefixSet(given), (given) => new node.Scope(given), node.Scope.read];
  for (const call of [
    parseKey,
    domainOfKey,
    toHeritrixSurt,
    fromHeritrixSurt,
    toSurtPrefix,
    parseCdxj,
    formatCdxj,
    ...makers,
  ]) {
    for (const wrong of [undefined, null, 5, {}]) expect(await failureOf(() => call(wrong))).toMatchObject(BAD_OPTION);
  }
});

test('the name of a flag leads to the option, and undefined is no option', async () => {
  for (const [given, option] of Object.entries({
    lines: 'linesPerBlock',
    dropPrefix: 'dropPrefixes',
    tmpdir: 'tempDir',
  }))
    await expect(node.mergeIndexes(INDEX, output, { [given]: 1 })).rejects.toMatchObject({ option });
  expect(() => index.scan({ wibble: 1 })).toThrow(/choose from .*limit/);
  expect(await index.lookup(PAGE, { limit: undefined, other: undefined }).toArray()).toEqual([CAPTURES[0]]);
});

test.each([{ field: '', value: 'x' }, { field: 'url' }, { feild: 'url', value: 'x' }])(
  'the filter %j is refused',
  async (filter) => {
    expect(await failureOf(() => index.scan({ filter }))).toMatchObject(BAD_OPTION);
  },
);

test.each([{ urlkey: 'a\nb' }, { urlkey: 'a b' }, { timestamp: '2020\r' }, { status: '200\n' }, { url: undefined }])(
  'a capture with %j is not written',
  async (fault) => {
    const capture = { ...CAPTURES[0], ...fault };
    expect(await failureOf(() => node.formatCdxj(capture))).toMatchObject(BAD_OPTION);
    for (const write of [node.writeCaptures, node.mergeIndexes])
      await expect(write([capture], output)).rejects.toMatchObject(BAD_OPTION);
    await expect(node.openIndex([capture])).rejects.toMatchObject(BAD_OPTION);
    expect(filesBelow(outputs)).toEqual([]);
  },
);

describe('results', () => {
  async function leaveAfter(results, count) {
    const read = [];
    for await (const capture of results) if (read.push(capture) === count) break;
    return results;
  }

  test('go on where a loop left them, and are then used up', async () => {
    const results = await leaveAfter(index.scan(), 100);
    expect(await results.first()).toEqual(CAPTURES[100]);
    expect(await results.toArray()).toEqual(CAPTURES.slice(101));
    await expect(results.toArray()).rejects.toThrow('used up');
  });

  test.each([100, 500])('have a cursor after the last of %i captures that were read', async (count) => {
    const results = await leaveAfter(index.scan({ limit: 500 }), count);
    const cursor = await results.nextCursor();
    expect(await results.nextCursor()).toBe(cursor);
    expect(await index.scan({ cursor }).toArray()).toEqual(CAPTURES.slice(count));
  });

  test('do not claim to have ended where they have no cursor', async () => {
    await expect(index.scan({ limit: 5 }).nextCursor()).rejects.toMatchObject(BAD_OPTION);
  });
});

test('a URL object stands for its text', async () => {
  const url = new URL(PAGE);
  expect([url, PAGE].map(web.surt)).toEqual(['com,example)/1000', 'com,example)/1000']);
  expect(await index.lookup(url).toArray()).toEqual([CAPTURES[0]]);
  expect(await web.bestCapture(index, url)).toEqual(CAPTURES[0]);
  expect((await node.collectStats(index, { url })).total.captures).toBe(1);
});

test.each([
  ['an array', () => CAPTURES.toReversed()],
  ['an iterable', () => new Set(CAPTURES)],
  ['results', () => index.scan({ reverse: true })],
  ['a stream of objects', () => Readable.from(CAPTURES)],
  ['parts among other inputs', () => [CAPTURES.slice(500), [], fileWith('a.cdxj', textOf(LINES.slice(0, 500)))]],
  ['bytes', () => new Blob([readFileSync(INDEX)]).stream()],
])('mergeIndexes takes captures as %s', async (_, inputs) => {
  const merged = join(folderWith(), 'merged.cdxj');
  await node.mergeIndexes(inputs(), merged);
  expect(readLines(merged)).toEqual(LINES);
});

test('await using closes what was opened', async () => {
  const escaped = {};
  {
    await using opened = await node.openIndex(INDEX);
    await using server = await node.serve(INDEX, { port: 0 });
    await using handler = await node.createHandler(INDEX);
    await using archive = await node.openArchive(WARC);
    Object.assign(escaped, { opened, server });
    expect((await handler.fetch(new Request('http://localhost/health'))).status).toBe(200);
    expect(archive.filenames).toEqual(['clean.warc.gz']);
  }
  expect(() => escaped.opened.scan()).toThrow('closed');
  await expect(fetch(escaped.server.url)).rejects.toThrow('fetch failed');
});

test.each([
  ['lookup', INDEX, PAGE],
  ['merge', INDEX],
])('%s refuses a place of shards for an index that is no ZipNum', (...args) => {
  expect(surtkit([...args, '--shards-at', outputs]).stderr).toContain('no ZipNum; see --shards-at');
});

test('an entry is found without reading the inner packages beside its own', async () => {
  const outer = await zip({ 'a.wacz': 'no ZIP at all', 'b.wacz': await zip({ 'archive/x.warc': 'abc' }) });
  expect(await findZipEntry(bytesSource(outer, 'all.wacz'), 'b.wacz#archive/x.warc')).toMatchObject({ size: 3 });
});
