import { existsSync, readFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openIndex, writeIndex } from '../../src/node.js';
import { indexed } from '../support/archives.js';
import {
  awkward,
  external,
  filesBelow,
  inByteOrder,
  lacksExternal,
  linesOf,
  readLines,
  ROOT,
  written,
} from '../support/files.js';

const MODES = {
  default: {},
  cdx11: { format: 'cdx' },
  cdx09: { format: 'cdx9' },
  'post-append': { postAppend: true },
  'records-all': { records: 'all' },
};

const CORPUS = JSON.parse(readFileSync(awkward('cases.json'), 'utf8')).map(({ file }) => file);

const without = (pattern) => (lines) => lines.map((line) => line.replace(pattern, ''));
const withoutCutRecord = (lines) => lines.filter((line) => !line.startsWith('org,example)/cut'));
const isClassic = (mode) => mode.startsWith('cdx');
const ARC_FIELDS = "cdxj-indexer takes an ARC line's last four words for its fields, and gets a false date";
const NO_HTTP = 'cdxj-indexer takes any first line for an HTTP head, and leaves it out of the digest';
const WRONG_LENGTH = 'cdxj-indexer digests the bytes up to a wrong length, which takes in the separator';
const CUT_SHORT = 'cdxj-indexer lists a record that is cut short';
const EMPTY_MEMBERS = 'cdxj-indexer counts empty members as part of the next record';
const UNSAFE = 'cdxj-indexer writes control characters into a classic line';

/** Where cdxj-indexer is wrong, and what holds instead. */
const EXCEPTIONS = {
  'clipped.warc.gz': [CUT_SHORT, (ours) => expect(ours.filter((line) => !line.startsWith(' CDX'))).toEqual([])],
  'truncated.warc.gz': [CUT_SHORT, withoutCutRecord],
  'truncated-plain.warc': [CUT_SHORT, withoutCutRecord],
  'odd-http-heads.warc.gz': [
    'it takes the second word of a response that is not HTTP for its status',
    (lines) => lines.map((line) => line.replace('"status": "<body>", ', '').replace(' <body> ', ' - ')),
  ],
  'length-too-long-plain.warc': [WRONG_LENGTH, without(/"digest": "\S+", "length": "\d+"(?=, "offset": "1084")/)],
  'empty-members.warc.gz': [EMPTY_MEMBERS, without(/(?<!"mime".*)"length": "\d+", "offset": "\d+"/)],
  'segmented.warc.gz': [
    'it gives a continuation the digest of its own part of the payload',
    without(/(?<!"mime".*)"digest": "\S+", (?=.*"offset": "(?:1193|1649)")/),
  ],
  'example-wrong-chunks.warc.gz': [
    "its length covers only the record's first member",
    (ours) => expect(ours.join()).toMatch(/1130|B2LT\w+ - 0 /),
  ],
  'alexa_charset_in_header.arc.gz': [
    ARC_FIELDS,
    (ours) => expect(ours.at(-1)).toMatch(/^fr,allocine,free\)\/tv\/cineaction.asp 20000824015105 /),
  ],
  'transposed_header.arc.gz': [ARC_FIELDS, (ours) => expect(ours.at(-1)).toContain(' 20031219215023 ')],
  'v2.arc': [ARC_FIELDS, (ours) => expect(ours.at(-1)).toMatch(/^org,e\)\/ 20200102030405 /)],
  'alexa_short_header.arc.gz': [
    NO_HTTP,
    (ours) => expect(ours.at(-1)).toMatch(/^(?!.*Debian)net,killerjo\)\/robots.txt 20110804181142 /),
  ],
  'example-space-in-url.arc': [
    `${WRONG_LENGTH}; ours is the digest that example.warc states for this page`,
    (lines) =>
      lines.map((line) => line.replace('HOQZQBTKM6ZMSU6I47SNGC6RNAWPPUJC', 'B2LTWWPUOYAH7UIPQ7ZUPQ4VMBSVC36A')),
  ],
  'link-extraction-test.warc': [WRONG_LENGTH, without(/(?<=html5-video.*)(?:sha1:)?[A-Z2-7]{32}/)],
  'bad.arc': [NO_HTTP, without(/(?:sha1:)?[A-Z2-7]{32}/)],
  'carriage_return_in_url.arc.gz': [UNSAFE, without(/\r|%0D/)],
  'formfeed_in_url.arc.gz': [UNSAFE, without(/[\0-\x1f]|%[01][0-9A-F]/g)],
  'empty-gzips.warc.gz': [EMPTY_MEMBERS, without(/"length": "\d+", "offset": "\d+"(?=.*$)(?<=^- .*)/)],
};
const REFUSED = /\.lz4$|example-bad(?:-non-chunked)?\.warc\.gz|invalid_example_1|whole-file-gzip/;

async function compare(archive, recorded, mode) {
  const name = basename(archive);
  const indexing = written((stream) => writeIndex(archive, stream, MODES[mode]));
  if (REFUSED.test(name)) return expect(indexing).rejects.toMatchObject({ code: 'unsupported' });
  let ours = linesOf(await indexing);
  let theirs = inByteOrder(readLines(recorded));
  const hasAborted = existsSync(`${recorded}.err`) && readFileSync(`${recorded}.err`, 'utf8').startsWith('exit 1');

  // With --post-append it gives every digest that it computes the hash of nothing.
  if (mode === 'post-append') {
    const masked = (line) => line.replace(/"digest": "\w+:\w+"/, '');
    const faulty = new Set(theirs.filter((line) => line.includes('3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ')).map(masked));
    [ours, theirs] = [ours, theirs].map((lines) =>
      lines.map((line) => (faulty.has(masked(line)) ? masked(line) : line)),
    );
  }
  // It keys the revisit of a POST as if it answered a GET, so that the revisit is never found.
  if (mode === 'post-append' && name === 'post.warc') {
    const withRequest = (line) =>
      line.replace(' ', '?__wb_method=post&a=1 ').replace(/}$/, ', "requestBody": "a=1", "method": "POST"}');
    theirs = theirs.map((line) => (line.startsWith('org,e)/revisit ') ? withRequest(line) : line));
  }
  // The stated length of an ARC's first record is often wrong, and it corrects that in another way.
  if (name.endsWith('.arc')) [ours, theirs] = [ours, theirs].map(without(/(?<=^- .*)"length": "\d+"/));
  const exception = EXCEPTIONS[name]?.[1];
  const adjusted = exception?.(ours);
  if (exception && !Array.isArray(adjusted)) return;
  if (exception) [ours, theirs] = [adjusted, exception(theirs)];
  // Where it aborts, we go on.
  if (hasAborted) expect(ours).toEqual(expect.arrayContaining(theirs));
  else expect(inByteOrder(ours)).toEqual(inByteOrder(theirs));
}

describe.each(Object.keys(MODES))('the output of cdxj-indexer, %s', (mode) => {
  const recordedFor = (root, name) => `${join(root, `cdxj-indexer-${mode}`, name)}.${isClassic(mode) ? 'cdx' : 'cdxj'}`;

  test.each(['misc.warc', 'post.warc', 'v2.arc'])('%s', (name) =>
    compare(join(ROOT, 'test/fixtures/probes', name), recordedFor(join(ROOT, 'test/fixtures'), name), mode),
  );

  test.each(CORPUS)('%s of the corpus', (name) =>
    compare(awkward(name), recordedFor(join(ROOT, 'test/fixtures'), name), mode),
  );

  const names = lacksExternal
    ? []
    : filesBelow(external('archives/public')).map((path) => relative(external('archives/public'), path));
  const recorded = names.filter((name) => existsSync(recordedFor(external('archives/expected'), name)));
  test.skipIf(lacksExternal)('is recorded for the public files', () => expect(recorded.length).toBeGreaterThan(100));
  test.each(recorded)('%s', (name) =>
    compare(external('archives/public', name), recordedFor(external('archives/expected'), name), mode),
  );
});

describe.skipIf(lacksExternal)('public files that no recorded peer reads', () => {
  test.each(['nodict', 'dict', 'dict-compressed'])('%s.warc.zst', async (name) => {
    const path = external('archives/made/zstd', `${name}.warc.zst`);
    expect(linesOf(await written((stream) => writeIndex(path, stream, { rangeSize: 20_000 })))).toEqual(
      inByteOrder(readLines(`${path}.cdxj`)),
    );
  });

  test('a WACZ agrees with its own index', async () => {
    const packages = filesBelow(external('archives/public')).filter(
      (path) => path.endsWith('.wacz') && !REFUSED.test(path),
    );
    expect(packages).toHaveLength(7);
    for (const path of packages) {
      const index = await openIndex(path);
      const places = (captures) => captures.map(({ url, offset, length }) => `${url} ${offset} ${length}`);
      expect(places((await indexed(path)).captures), path).toEqual(
        expect.arrayContaining(places(await index.scan().toArray())),
      );
      await index.close();
    }
  });
});
