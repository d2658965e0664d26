import { createReadStream, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parseCdxj } from '../../src/index.js';
import { indexed } from '../support/archives.js';
import { awkward, linesOf, surtkit } from '../support/files.js';

const cases = JSON.parse(readFileSync(awkward('cases.json'), 'utf8'));
/** Not damaged, but something in them must be passed over. */
const WITH_STRAY_BYTES = ['zero-padding.warc.gz', 'text-between-members.warc.gz', 'no-target-uri.warc.gz'];

describe.each(cases.filter(({ captures }) => captures))('$file', ({ file, damaged, captures }) => {
  test('gives its captures and exit status', () => {
    const { status, stdout } = surtkit(['index', '--no-sort', awkward(file)]);
    const checked = captures.map((capture) =>
      Object.fromEntries(Object.entries(capture).filter(([, value]) => value !== null)),
    );
    expect(linesOf(stdout).map(parseCdxj)).toMatchObject(checked);
    expect(status).toBe(damaged || WITH_STRAY_BYTES.includes(file) ? 3 : 0);
  });

  test('gives the same from a stream and in small ranges', async () => {
    const placeless = ({ captures, damage }) => [captures, damage.map(({ offset, length }) => [offset, length])];
    const whole = placeless(await indexed(awkward(file)));
    expect(placeless(await indexed(createReadStream(awkward(file), { highWaterMark: 97 })))).toEqual(whole);
    expect(placeless(await indexed(awkward(file), { rangeSize: 301 }))).toEqual(whole);
  });
});

test('one gzip stream for the whole file is refused with the remedy', () => {
  expect(surtkit(['index', awkward('whole-file-gzip.warc.gz')])).toEqual({
    status: 2,
    stdout: '',
    stderr: expect.stringMatching(/no offsets; rewrite the file/),
  });
});
