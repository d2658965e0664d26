import { createHash } from 'node:crypto';
import { createReadStream, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { verifyArchives, writeIndex } from '../../src/node.js';
import { gzipped, noise, offsetsOf, record, zip } from '../support/archives.js';
import { fileWith, folderWith, readLines, surtkit, textOf } from '../support/files.js';
import { serveFolder } from '../support/http.js';

const digest = (bytes) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
const urlOf = (number) => `http://example.com/${number}`;
const page = (number, { fields = {}, ...options } = {}) =>
  record({
    url: urlOf(number),
    body: noise(300, number),
    fields: { 'WARC-Record-ID': `<urn:page:${number}>`, ...fields },
    ...options,
  });
const pages = (count) => Array.from({ length: count }, (_, i) => page(i));
const WRONG_DIGEST = { fields: { 'WARC-Payload-Digest': digest('other') } };
const brief = ({ findings }) => findings.map(({ kind, offset, url }) => [kind, offset, url]);
const causes = ({ findings }) => findings.map(({ cause }) => cause);

describe('archives', () => {
  const records = pages(60);
  records[7] = page(7, WRONG_DIGEST);
  records[20] = page(20, { fields: { 'WARC-Record-ID': undefined } });
  records[30] = page(30, { lengthError: -2 });
  records[40] = page(40, { fields: { 'WARC-Block-Digest': `blake3:${'0'.repeat(64)}` } });
  const members = records.map((bytes) => gzipSync(bytes));
  members[50][members[50].length - 6] ^= 1;
  const bytes = Buffer.concat(members);
  const offsets = offsetsOf(members);
  const at = (kind, number) => [kind, offsets[number], urlOf(number)];
  const expected = [at('digest', 7), at('header', 20), at('format', 30), at('damage', 50)];

  test.each([
    ['a file', () => fileWith('a.warc.gz', bytes), {}],
    ['ranges on threads', () => fileWith('a.warc.gz', bytes), { rangeSize: 1000, threads: 2 }],
    ['a folder', () => folderWith({ 'a.warc.gz': bytes, 'notes.html': '<html>' }), {}],
    ['a stream', () => createReadStream(fileWith('a.warc.gz', bytes)), {}],
    ['a Blob', () => new Blob([bytes]), {}],
    ['a deflated ZIP', async () => fileWith('a.zip', await zip({ 'a.warc.gz': bytes }, 6)), {}],
  ])('each fault in %s is found once', async (_, input, options) => {
    const verification = await verifyArchives(await input(), options);
    expect(brief(verification)).toEqual(expected);
    expect(verification).toMatchObject({ archives: 1, records: 59, digests: 58, findingCount: 4 });
    expect(verification.unchecked).toMatchObject([{ what: expect.stringContaining('unknown algorithm'), count: 1 }]);
  });

  test('a flipped bit in a plain file is found, wherever the file is cut', async () => {
    const parts = [page(0), page(1, { body: noise(1 << 20) }), page(2)];
    parts[1][900_000] ^= 1;
    const verification = await verifyArchives(fileWith('a.warc', Buffer.concat(parts)), { rangeSize: 50_000 });
    expect(brief(verification)).toEqual([['digest', parts[0].length, urlOf(1)]]);
  });

  test.each([
    [{ url: '' }, 'no WARC-Target-URI'],
    [{ date: '2020-01-02 03:04:05' }, 'WARC-Date'],
    [{ date: '2020-13-02T03:04:05Z' }, 'WARC-Date'],
    [{ type: 'revisit' }, 'no WARC-Profile'],
    [{ type: 'continuation', fields: { 'WARC-Segment-Number': 2 } }, 'no WARC-Segment-Origin-ID'],
  ])('the headers of %j are at fault', async (options, cause) => {
    expect(causes(await verifyArchives(page(0, options)))).toEqual([expect.stringContaining(cause)]);
  });

  test('an empty file is a finding, and an unreadable one an error', async () => {
    expect(causes(await verifyArchives(fileWith('a.warc', '')))).toEqual(['the file is empty']);
    await expect(verifyArchives(fileWith('a.warc', 'some text'))).rejects.toMatchObject({ code: 'unsupported' });
  });

  test('the command prints findings, and goes on after an error', () => {
    const [bad, good] = [fileWith('bad.warc.gz', bytes), fileWith('good.warc', page(0))];
    expect(surtkit(['verify', good])).toMatchObject({ status: 0, stdout: expect.stringContaining('no faults') });
    const text = surtkit(['verify', bad]);
    expect(text.status).toBe(1);
    expect(text.stdout).toContain(`${bad}, offset ${offsets[7]}, ${urlOf(7)}: the payload does not match`);
    const json = surtkit(['verify', '--json', `${good}.gone`, '-'], { input: bytes });
    expect(json.status).toBe(2);
    expect(brief(JSON.parse(json.stdout))).toEqual(expected);
    expect(JSON.parse(json.stdout).errors).toMatchObject([{ file: `${good}.gone` }]);
    expect(JSON.parse(surtkit(['verify', '--json', good]).stdout)).toMatchObject({ findings: [], records: 1 });
  });
});

describe('an index', () => {
  const post = { type: 'request', http: 'POST /3 HTTP/1.1', fields: { 'WARC-Concurrent-To': '<urn:page:3>' } };
  const records = [...pages(4), page(3, post), page(5, { type: 'metadata' }), page(6, { type: 'resource' })];
  const offsets = offsetsOf(records);
  const files = { 'one/a b.warc': Buffer.concat(records), 'two/a b.warc': page(9), 'c.warc.gz': gzipped(pages(40)) };
  const folder = folderWith(files);

  async function indexWith(options = {}, name = 'index.cdxj') {
    const index = join(folderWith(), name);
    await writeIndex(folder, index, options);
    return index;
  }

  test.each([
    [{}, 'index.cdx'],
    [{}, 'index.idx'],
    [{ postAppend: true, dialect: 'warcio' }, 'index.cdxj'],
    [{ records: ['response'], dirRoot: '/' }, 'index.cdxj'],
    [{ records: 'all', sort: false }, 'index.cdxj'],
  ])('made with %j as %s has no faults', async (options, name) => {
    const index = await indexWith(options, name);
    expect(causes(await verifyArchives(folder, { index, memory: 4096 }))).toEqual([]);
  });

  test('lines of other archives, even of the same name, are unchecked', async () => {
    const verification = await verifyArchives(join(folder, 'one'), { index: await indexWith() });
    expect(verification).toMatchObject({ findings: [], unchecked: [{ count: 41 }] });
  });

  test('wrong lines, and what is lacking, are found', async () => {
    const index = await indexWith({ sort: false });
    const lines = readLines(index).filter((line) => line.includes('one/'));
    lines[0] = lines[0].replace('"offset": "0"', '"offset": "5"');
    lines[1] = lines[1].replace(`"${offsets[1]}", "filename"`, `"${offsets[2]}", "filename"`);
    lines[2] = lines[2].replace(/"length": "\d+"/, '"length": "9"');
    writeFileSync(index, textOf([...lines.toSpliced(3, 1), 'junk']));
    const { findings } = await verifyArchives(folder, { index, memory: 4096 });
    const finding = (offset, cause) => expect.objectContaining({ offset, cause: expect.stringMatching(cause) });
    const lacked = (name) => ({ kind: 'index', file: join(folder, name), cause: 'the index lacks this archive' });
    const expected = [
      finding(5, /^line 1 of .*no intact record/),
      finding(offsets[2], /^line 2 of .*not of "http:..example.com.1"/),
      finding(offsets[2], /^line 3 of .*not 9$/),
      expect.objectContaining({ file: index, cause: 'line 6 is malformed' }),
      ...[0, 1, 3].map((number) => finding(offsets[number], /lacks this capture/)),
      lacked('two/a b.warc'),
      lacked('c.warc.gz'),
    ];
    expect(findings).toEqual(expect.arrayContaining(expected));
    expect(findings).toHaveLength(expected.length);
  });
});

describe('a WACZ', () => {
  const members = pages(2).map((bytes) => gzipSync(bytes));
  const lines = offsetsOf(members).map((offset, i) => {
    const fields = { url: urlOf(i), offset, length: members[i].length, filename: 'data.warc.gz' };
    return `com,example)/${i} 20200102030405 ${JSON.stringify(fields)}`;
  });
  const FILES = {
    'archive/data.warc.gz': Buffer.concat(members),
    'indexes/index.cdxj': textOf(lines),
    'pages/pages.jsonl': '{}\n',
  };

  /** `listed` changes files before the manifest is made, and `changed` after. */
  function wacz({ listed = {}, changed = {}, level = 0 } = {}) {
    const files = { ...FILES, ...listed };
    const resources = Object.entries(files).map(([path, data]) => ({ path, hash: digest(data), bytes: data.length }));
    const manifest = JSON.stringify({ resources });
    const hash = digest(manifest);
    const signed = JSON.stringify({ path: 'datapackage.json', hash, signedData: { hash } });
    const all = { ...files, 'datapackage.json': manifest, 'datapackage-digest.json': signed, ...changed };
    return zip(Object.fromEntries(Object.entries(all).filter(([, data]) => data !== undefined)), level);
  }

  test.each([0, 6])('that is sound at level %i has only its signature unchecked', async (level) => {
    const verification = await verifyArchives(fileWith('a.wacz', await wacz({ level })));
    expect(verification).toMatchObject({ records: 2, findings: [], unchecked: [{ what: 'a signature' }] });
  });

  test.each([
    [{ changed: { 'pages/pages.jsonl': '[]\n' } }, [/match its hash in datapackage.json/]],
    [{ changed: { 'pages/pages.jsonl': '' } }, [/has 0 bytes/, /match its hash/]],
    [{ changed: { 'pages/pages.jsonl': undefined } }, [/not in the package/]],
    [{ changed: { extra: 'x' } }, [/not listed/]],
    [{ changed: { 'datapackage.json': '{' } }, [/not JSON/, /hash in datapackage-digest.json/]],
    [{ changed: { 'datapackage.json': undefined } }, [/no manifest/]],
    [{ changed: { 'indexes/index.cdxj': undefined } }, [/not in the package/, /no index/]],
    [{ listed: { 'indexes/index.cdxj': textOf([lines[0]]) } }, [/lacks this capture/]],
    [{ listed: { 'indexes/index.cdxj': textOf(lines).replaceAll('data.', 'b.') } }, [/names/, /lacks this archive/]],
  ])('with %j is at fault', async (options, expected) => {
    const verification = await verifyArchives(fileWith('a.wacz', await wacz(options)));
    expect(causes(verification)).toEqual(expected.map((cause) => expect.stringMatching(cause)));
  });

  test('is checked within another, and on a server', async () => {
    const inner = { 'a.wacz': await wacz(), 'b.wacz': await wacz({ changed: { extra: 'x' } }) };
    const resources = Object.entries(inner).map(([path, data]) => ({ path, hash: digest(data) }));
    const bytes = await zip({ ...inner, 'datapackage.json': JSON.stringify({ resources }) });
    const url = `${(await serveFolder(folderWith({ 'all.wacz': bytes }))).url}/all.wacz`;
    const verification = await verifyArchives(url);
    expect(verification).toMatchObject({ archives: 2, findings: [{ file: `${url}#b.wacz#extra` }] });
  });
});

describe('get and audit', async () => {
  const large = noise(5 << 20);
  const segment = (fields) => ({ body: 'part', fields: { 'WARC-Payload-Digest': undefined, ...fields } });
  const records = [
    page(0, { body: 'fine' }),
    page(1, { body: 'spoilt', ...WRONG_DIGEST }),
    page(2, { body: large, ...WRONG_DIGEST }),
    page(3, { body: large }),
    page(4, segment({ 'WARC-Segment-Number': 1 })),
    page(4, {
      type: 'continuation',
      ...segment({
        'WARC-Segment-Number': 2,
        'WARC-Segment-Origin-ID': '<urn:page:4>',
        'WARC-Segment-Total-Length': 8,
        'WARC-Block-Digest': digest('other'),
      }),
    }),
  ];
  const folder = folderWith({ 'a.warc.gz': gzipped(records, 0) });
  const index = join(folder, 'index.cdxj');
  await writeIndex(join(folder, 'a.warc.gz'), index);
  const get = (number, ...flags) => surtkit(['get', index, urlOf(number), ...flags], { encoding: 'latin1' });

  test('a mismatch is named, and the bytes are given all the same', () => {
    const stderr = expect.stringMatching(/a.warc.gz, offset \d+: http:..example.com.1: the payload does not match/);
    expect(get(1)).toEqual({ status: 3, stdout: 'spoilt', stderr });
    expect(get(1, '--raw')).toEqual({ status: 3, stdout: records[1].toString(), stderr });
    expect(get(1, '--no-verify')).toEqual({ status: 0, stdout: 'spoilt', stderr: '' });
    expect(get(0, '--raw')).toMatchObject({ status: 0, stderr: '' });
    expect(get(4)).toMatchObject({ status: 3, stdout: 'partpart' });
  });

  test('a large payload is checked too', () => {
    const { status, stdout } = get(2);
    expect([status, stdout === large.toString('latin1')]).toEqual([3, true]);
    expect(get(3).status).toBe(0);
  });

  test.each(['example.com/*', '*.example.com'])('%s points to extract', (url) => {
    expect(surtkit(['get', index, url])).toMatchObject({ status: 1, stderr: expect.stringContaining('extract') });
  });

  test('audit finds the mismatches', () => {
    const { status, stdout } = surtkit(['audit', index, '--archives', folder, '--json']);
    expect([status, JSON.parse(stdout).wrongRecords.count]).toEqual([1, 2]);
    expect(surtkit(['audit', index, '--archives', folder, '--no-verify']).status).toBe(0);
  });
});

test('an index is checked against an archive that also lies in a package beside it', async () => {
  const cwd = folderWith({ 'a.warc.gz': gzipped([record()]) });
  for (const output of ['a.wacz', 'a.cdxj']) surtkit(['index', 'a.warc.gz', '-o', output], { cwd });
  const verify = () => surtkit(['verify', 'a.warc.gz', 'a.wacz', '--index', 'a.cdxj'], { cwd }).stdout;
  expect(verify()).not.toMatch(/is wrong|Unchecked/);
  writeFileSync(join(cwd, 'a.cdxj'), textOf(readLines(join(cwd, 'a.cdxj'))).replace('"offset": "0"', '"offset": "1"'));
  expect(verify()).toMatch(/line 1 of a.cdxj is wrong/);
});
