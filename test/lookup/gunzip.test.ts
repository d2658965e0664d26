import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { gunzip } from '../../src/node/gunzip.js';

function outcomeOf(inflate, bytes) {
  try {
    return Buffer.from(inflate(bytes)).toString('hex');
  } catch (error) {
    return error.code;
  }
}

test('the shortcut for a small block gives what zlib does, sound or spoilt', () => {
  const members = fc.array(fc.string({ maxLength: 200 }), { minLength: 1, maxLength: 2 });
  const property = fc.property(members, fc.option(fc.nat()), fc.boolean(), (texts, place, isCut) => {
    let bytes = Buffer.concat(texts.map((text) => gzipSync(text)));
    if (place !== null && isCut) bytes = bytes.subarray(0, place % bytes.length);
    else if (place !== null) bytes[place % bytes.length] ^= 4;
    expect(outcomeOf(gunzip, bytes)).toBe(outcomeOf(gunzipSync, bytes));
  });
  fc.assert(property);
});
