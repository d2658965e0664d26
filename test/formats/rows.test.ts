import { createHash } from 'node:crypto';
import { createWriteStream, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { writeToString } from 'fast-csv';
import { parquetReadObjects, snappyUncompress } from 'hyparquet';
import { afterAll, describe, expect, test } from 'vitest';
import { tryParseCdxj } from '../../src/cdx/cdxj.js';
import { IndexLine } from '../../src/cdx/line.js';
import { toCsv } from '../../src/formats/csv-writer.js';
import { decodeLine, LineFormat } from '../../src/formats/lines.js';
import { newSnappy } from '../../src/formats/parquet/snappy.js';
import { encodeLine, loadTableWriter } from '../../src/formats/rows/encode.js';
import { LineFields } from '../../src/formats/rows/line-fields.js';
import { mergeIndexes } from '../../src/node.js';
import { cdxjLine } from './lines.js';

const TABLES = ['csv', 'json', 'parquet'] as const;

const folder = mkdtempSync(join(tmpdir(), 'rows-'));
afterAll(() => rmSync(folder, { recursive: true }));

const collect = async (chunks) => Buffer.concat(await Readable.from(chunks).toArray());
const rowsOf = (bytes) => parquetReadObjects({ file: new Uint8Array(bytes).buffer });

async function fileOf(writer, encoder) {
  const dropped = new Set<string>();
  const bytes = await collect(writer.join(Readable.from([encoder.finish()]), undefined, dropped));
  return { bytes: bytes.toString('latin1'), dropped: [...dropped] };
}

describe.each(TABLES)('%s', (table) => {
  test('the bytes of a line give the row that its capture gives', async () => {
    const writer = await loadTableWriter(table);
    const property = fc.asyncProperty(
      fc.array(
        cdxjLine.map((line) => line.trimEnd()),
        { maxLength: 12 },
      ),
      async (lines) => {
        const quick = writer.encoder(0);
        const fields = new LineFields(Buffer.from(lines.map((line) => `${line}\n`).join('')));
        for (let start = 0; start < fields.bytes.length;) start = encodeLine(quick, fields, start);
        const general = writer.encoder(0);
        for (const capture of lines.map(tryParseCdxj)) if (capture) general.addCapture(capture);
        expect(await fileOf(writer, quick)).toEqual(await fileOf(writer, general));
      },
    );
    await fc.assert(property, { seed: 16, numRuns: 200 });
  });

  test('the shortcut takes no line that has a loss to report', async () => {
    const encoder = (await loadTableWriter(table)).encoder(0);
    let taken = 0;
    for (const text of fc.sample(cdxjLine, { seed: 17, numRuns: 4000 })) {
      const fields = new LineFields(Buffer.from(`${text}\n`));
      if (!fields.read(0) || !encoder.addLine(fields)) continue;
      taken++;
      const { line, loss } = decodeLine(IndexLine.parse(Buffer.from(text).toString('latin1').trimEnd())!);
      expect(loss ?? new LineFormat(undefined, table).lossOf(line.capture), text).toBeUndefined();
    }
    expect(taken).toBeGreaterThan(400);
  });
});

test('cells are quoted as fast-csv quotes them', async () => {
  const cell = fc.string({ unit: fc.constantFrom(...'a,|"\r\n\0 é;') }).map((text) => `x${text}`);
  const property = fc.asyncProperty(fc.array(cell, { minLength: 1 }), async (row) => {
    const written = await collect(toCsv(row, Readable.from([[row]])));
    expect(written.toString()).toBe(await writeToString([row, row], { includeEndRowDelimiter: true }));
  });
  await fc.assert(property, { seed: 18 });
});

test.each([0, 3, 65_536, 65_537, 300_000])('%i bytes that do not compress come back from Snappy', (outputLength) => {
  const page = createHash('shake128', { outputLength }).digest();
  const back = Buffer.alloc(page.length);
  snappyUncompress(newSnappy()(page), back);
  expect(back.equals(page)).toBe(true);
});

describe('a large index', () => {
  const COUNT = 30_000;
  const urlOf = (n: number) => `http://h${String(n >> 6).padStart(4, '0')}.test/${String(n).padStart(200, '0')}`;
  const lines = Array.from({ length: COUNT }, (_, n) => {
    const [, host, path] = /\/\/(\w+)\.test(.*)/.exec(urlOf(n))!;
    return `test,${host})${path} 20200229120000 {"url": "${urlOf(n)}", "offset": "${n * 2 ** 20}"}`;
  });
  const malformed = lines[10].slice(0, -1);
  const orders = {
    sorted: lines.toSpliced(10, 0, malformed),
    'sorted, with repeats': lines.toSpliced(10, 0, lines[9], malformed),
    'sorted but for two neighbours': lines.toSpliced(20, 2, lines[21], lines[20]).toSpliced(10, 0, malformed),
    'sorted but for its last line': [...lines.slice(1).toSpliced(10, 0, malformed), lines[0]],
  };

  describe.each(Object.keys(orders))('that is %s', (order) => {
    test.each([...TABLES, 'cdx', 'stream'])('gives each row once as %s, and each report', async (format) => {
      const place = mkdtempSync(join(folder, 'large-'));
      const input = join(place, 'in.cdxj');
      const output = join(place, `out.${format}`);
      writeFileSync(input, `${orders[order].join('\n')}\n`);
      const damage: number[] = [];
      const progress: number[] = [];
      const stream = format === 'stream' ? createWriteStream(output) : undefined;
      const summary = await mergeIndexes(input, stream ?? output, {
        format: stream && 'csv',
        threads: 1,
        onDamage: ({ offset }) => damage.push(offset),
        onProgress: ({ bytes }) => progress.push(bytes),
      });

      stream?.close();
      const stored = readFileSync(input, 'latin1');
      const written = readFileSync(output);
      const urls =
        format === 'parquet'
          ? (await rowsOf(written)).map(({ url }) => url)
          : written.toString().match(/http:[^", ]+/g)!;
      // Classic CDX keeps the malformed line.
      const expected = lines.map((_, n) => urlOf(n));
      expect(urls.join('\n')).toBe((format === 'cdx' ? expected.toSpliced(10, 0, urlOf(10)) : expected).join('\n'));
      expect(summary.malformedLines).toBe(1);
      expect(damage).toEqual([stored.indexOf(`${malformed}\n`)]);
      expect(progress).toEqual(progress.toSorted((a, b) => a - b));
      expect(progress.at(-1)).toBe(stored.length);
      expect(readdirSync(place).sort()).toEqual(['in.cdxj', `out.${format}`]);
    });
  });
});
