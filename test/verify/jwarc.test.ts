import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { verifyArchives } from '../../src/node.js';
import { external, lacksExternal, ROOT } from '../support/files.js';

const { statuses } = JSON.parse(readFileSync(join(ROOT, 'test/fixtures/jwarc-validate.json'), 'utf8'));
const inPublic = (path) => external('archives/public', path);

const DIFFERENCES = {
  'a payload digest of the chunked body is accepted': [
    'iipc+webarchive-commons/IAH-urls-wget.warc',
    'iipc+webarchive-commons/IAH-urls-wget.warc.gz',
    'internetarchive+CDX-Writer/wget_ia.warc.gz',
    'webrecorder+warcio.js/example-iana.org-chunked.warc',
    'webrecorder+warcio/example-iana.org-chunked.warc',
  ],
  'the block digest in both headers is accepted': ['internetarchive+CDX-Writer/empty-gzips.warc.gz'],
  'a payload is all of the block after the HTTP headers, whatever length those give': [
    'webrecorder+cdxj-indexer/post-test-more.warc',
    'webrecorder+warcio.js/post-test-more.warc',
  ],
  'what the archived server sent is not judged': [
    'internetarchive+CDX-Writer/no_sha1_whitespace_in_contenttype.warc.gz',
    'webrecorder+py-wacz/example-iana.warc',
    'webrecorder+py-wacz/example-warcinfo-metadata.warc',
  ],
  'odd line ends are no fault where they leave no doubt': [
    'iipc+warc-specifications/20141124-heritrix-server-not-modified.warc.gz',
    'webrecorder+pywb/example-url-agnostic-orig.warc.gz',
    'webrecorder+pywb/example-url-agnostic-revisit.warc.gz',
    'webrecorder+warcio.js/example-url-agnostic-revisit.warc.gz',
    'webrecorder+pywb/missing-status-text.warc',
  ],
  'a header that its type of record should not have is no fault': ['webrecorder+pywb/example-wpull.warc.gz'],
  'an empty response with the digest of some payload has lost it': ['webrecorder+cdxj-indexer/missing-http.warc.gz'],
  'a file that is one gzip stream is refused': [
    'webrecorder+pywb/example-bad.warc.gz.bad',
    'webrecorder+warcio/example-bad.warc.gz.bad',
  ],
};

async function passes(path) {
  let isRead = true;
  const { findingCount } = await verifyArchives(inPublic(path), { onError: () => (isRead = false) });
  return isRead && findingCount === 0;
}

test.skipIf(lacksExternal)('the verdicts on WARCs are those of jwarc, but for the listed differences', async () => {
  const differing = [];
  // jwarc fails every ARC, for lacking the headers of a WARC.
  for (const path of Object.keys(statuses).filter((name) => name.includes('.warc'))) {
    if ((await passes(path)) !== (statuses[path] === 0)) differing.push(path);
  }
  expect(differing.sort()).toEqual(Object.values(DIFFERENCES).flat().sort());
});

test.skipIf(lacksExternal).each([
  ['webrecorder+pywb/example.arc.gz', true],
  ['webrecorder+pywb/bad.arc', false],
  ['webrecorder+py-wacz/valid_example_1.wacz', true],
  ['webrecorder+py-wacz/valid_example_2.wacz', true],
  ['webrecorder+py-wacz/valid_signed_example_1.wacz', true],
  ['webrecorder+py-wacz/invalid_example_1.wacz', false],
  ['webrecorder+replayweb.page/example.wacz', true],
  ['webrecorder+replayweb.page/iframetest.wacz', true],
])('%s passes: %s', async (path, expected) => {
  expect(await passes(path)).toBe(expected);
});
