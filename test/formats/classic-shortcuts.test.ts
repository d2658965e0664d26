import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isOrdinaryCdxj } from '../../src/cdx/exactness.js';
import { CDX11, CDX9, parseLegend } from '../../src/cdx/legend.js';
import { IndexLine } from '../../src/cdx/line.js';
import { encodeUtf8 } from '../../src/core/byte-string.js';
import { cdxjToClassic, classicToCdxj } from '../../src/formats/classic-shortcuts.js';
import { decodeLine, LineFormat } from '../../src/formats/lines.js';
import { LOSS_IN_TABLE, lossInClassic } from '../../src/formats/losses.js';
import { cdxjLine } from './lines.js';

const LETTERS = [CDX11, CDX9, 'N b g a X k'];
const lines = fc
  .sample(cdxjLine, { seed: 19, numRuns: 5000 })
  .flatMap((text) => IndexLine.parse(encodeUtf8(text)) ?? []);

const lossesInTables = (capture) => Object.values(LOSS_IN_TABLE).flatMap((lossOf) => lossOf(capture) ?? []);

test.each(LETTERS)('the shortcut to %s gives the line and the dropped fields of the general path', (letters) => {
  const legend = parseLegend(letters);
  let taken = 0;
  for (const line of lines) {
    const dropped = new Set<string>();
    const quick = cdxjToClassic(legend, dropped)(line.text);
    if (quick === undefined) continue;
    taken++;
    const format = new LineFormat(legend);
    expect([quick, dropped]).toEqual([format.ofLine(line), format.droppedFields]);
    expect(decodeLine(line).loss ?? format.lossOf(line.capture), line.text).toBeUndefined();
  }
  expect(taken).toBeGreaterThan(30);
});

test.each([...LETTERS, undefined])('the shortcut from %s gives the line of the general path', (letters) => {
  const legend = letters === undefined ? undefined : parseLegend(letters);
  const shortcut = classicToCdxj(legend)!;
  const classic = new LineFormat(legend ?? parseLegend(CDX11));
  let taken = 0;
  for (const text of lines.map((line) => classic.ofLine(line))) {
    const quick = shortcut(text);
    if (quick === undefined) continue;
    taken++;
    const line = IndexLine.parse(text, { name: '', legend })!;
    expect(quick).toBe(new LineFormat(undefined).ofLine(line));
    expect(lossesInTables(line.capture), text).toEqual([]);
  }
  expect(taken).toBeGreaterThan(300);
});

test('no escape that an ordinary URL may hold is lost in any format', () => {
  const texts = Array.from({ length: 0x10000 }, (_, unit) => unit.toString(16).padStart(4, '0'))
    .map((hex) => `a 20200101000000 {"url": "http://a/\\u${hex}"}`)
    .filter(isOrdinaryCdxj);
  const legend = parseLegend(CDX11);
  const isLost = (capture) =>
    /\s/.test(capture.url) || lossesInTables(capture).length > 0 || lossInClassic(capture, legend) !== undefined;
  expect(texts.length).toBeGreaterThan(40_000);
  expect(texts.filter((text) => isLost(IndexLine.parse(text)!.capture))).toEqual([]);
});
