import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { digestFaultsOf } from '../../src/archive/digest-faults.js';
import { openArchive } from '../../src/node.js';
import { gzipped, noise, record } from '../support/archives.js';
import { fileWith } from '../support/files.js';

const hash = (bytes, algorithm = 'sha1', encoding = 'hex') => createHash(algorithm).update(bytes).digest(encoding);
const sha1 = (bytes) => `sha1:${hash(bytes)}`;
const OK = 'HTTP/1.1 200 OK';
const CHUNKED = { http: `${OK}\r\nTransfer-Encoding: chunked`, body: '2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n' };
const INTERIM = { http: 'HTTP/1.1 100 Continue', body: `${OK}\r\n\r\nhello` };
const BLOCK = `${OK}\r\n\r\nhello`;
const digests = (payload, block = undefined) => ({ 'WARC-Payload-Digest': payload, 'WARC-Block-Digest': block });

describe.each([
  ['plain', (bytes) => bytes],
  ['gzip', (bytes) => gzipped([bytes])],
])('digests of a %s record', (_, pack) => {
  async function faultsOf(options) {
    await using archive = await openArchive(fileWith('a.warc', pack(record({ http: OK, ...options }))));
    return await digestFaultsOf(await archive.recordAt(0));
  }

  test.each([
    'sha1:VL2MMHO4YXUKFWV63YHTWSBM3GXKSQ2N',
    'urn:sha1:vl2mmho4yxukfwv63yhtwsbm3gxksq2n',
    'VL2MMHO4YXUKFWV63YHTWSBM3GXKSQ2N',
    'md5:LVAUAKV4JMVHNOLRTWIRAF6FSI======',
    `MD5:${hash('hello', 'md5')}`,
    `sha-256:${hash('hello', 'sha256').toUpperCase()}`,
    `sha256:${hash('hello', 'sha256', 'base64')}`,
    `sha512:${hash('hello', 'sha512', 'base64url')}`,
  ])('%s fits its payload and no other', async (digest) => {
    expect(await faultsOf({ fields: digests(digest) })).toEqual([]);
    expect(await faultsOf({ fields: digests(digest), body: 'jello' })).toEqual([expect.stringContaining(digest)]);
  });

  test.each(
    Object.entries({
      'both digests': { fields: digests(sha1('hello'), sha1(BLOCK)) },
      'the chunked body': CHUNKED,
      'the dechunked body': { ...CHUNKED, fields: digests(sha1('hello')) },
      'the decoded body': {
        http: `${OK}\r\nContent-Encoding: gzip`,
        body: gzipSync('hello'),
        fields: digests(sha1('hello')),
      },
      'all after an interim response': INTERIM,
      'the final response': { ...INTERIM, fields: digests(sha1('hello'), sha1(`${INTERIM.http}\r\n\r\n${BLOCK}`)) },
      'the block digest twice': { fields: digests(sha1(BLOCK), sha1(BLOCK)) },
      'the payload digest twice': { fields: digests(sha1('hello'), sha1('hello')) },
      "Wget's revisit": { type: 'revisit', body: '', fields: digests(sha1('hello'), sha1('')) },
      'a truncated record': { fields: { ...digests(sha1('hello, all')), 'WARC-Truncated': 'length' } },
      'a first segment': { fields: { ...digests(sha1('hello, all')), 'WARC-Segment-Number': 1 } },
      'another protocol': { url: 'gemini://example.com/', http: '20 text/gemini' },
      'an unknown algorithm': { fields: digests(`blake3:${hash('other', 'sha256')}`) },
      'a wrong length': { lengthError: -2 },
      'a large payload': { body: noise(5 << 20) },
    }),
  )('%s is no fault', async (_, options) => {
    expect(await faultsOf(options)).toEqual([]);
  });

  test('each digest that fails is named', async () => {
    const fields = digests(sha1('hello'), sha1(BLOCK));
    const [block, payload] = [expect.stringMatching(/^the block/), expect.stringMatching(/^the payload/)];
    expect(await faultsOf({ fields, body: noise(5 << 20) })).toEqual([block, payload]);
    expect(await faultsOf({ fields, http: 'HTTP/1.1 201 OK' })).toEqual([block]);
    expect(await faultsOf({ fields, type: 'revisit', body: '' })).toEqual([block]);
    expect(await faultsOf({ fields: { ...fields, 'WARC-Truncated': 'time' }, body: 'he' })).toEqual([block]);
  });
});
