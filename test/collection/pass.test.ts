import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Pass } from '../../src/jobs/pass/pass.js';
import { selectBytes } from '../../src/jobs/pass/select.js';
import { sampleLines } from '../../src/jobs/sample/sample.js';
import { statsOf } from '../../src/jobs/stats/stats.js';
import { countByPart } from '../../src/jobs/stats/tallies.js';
import { batchesOf } from '../../src/lookup/scan.js';
import { openIndex } from '../../src/node.js';
import { folderWith, runs, toArray } from '../support/files.js';

const one = fc.constantFrom;
const capture = fc.record({
  host: one('com,a)', 'com,a,b)', 'com,a:81)', 'com,a,b:81)', 'com,ab)', 'org,c)', 'dns:c'),
  path: one('/', '/x', '/x/y', '/x?q', '/\xc3\xa9', '/\xff'),
  time: one('19700101000000', '20140126200624', '20140126200624123', '20150301000000', '2016'),
  mime: one('text/html', 'Text/HTML', 'warc/revisit', 'a!b', '\xc3\xa9', '-', undefined),
  status: one('200', '404', '4040', '-', '', undefined),
  length: one('1', '250', '007', 'x', undefined),
  spelling: one(
    'usual',
    'usual',
    'usual',
    'tight',
    'number',
    'escape',
    'quote',
    'twice',
    'blank',
    'padded',
    'power',
    'classic',
  ),
});

function lineOf({ host, path, time, mime, status, length, spelling }, isClassic) {
  const position = `${host}${path} ${time}`;
  const url = `http://a.com${path}`;
  if (isClassic || spelling === 'classic')
    return [position, url, mime ?? '-', status || '-', 'AAAA', '-', '-', length ?? '-', '0', 'a.warc'].join(' ');
  const members = Object.entries({ url, mime, status, length }).filter(([, value]) => value !== undefined);
  const object = `{${members.map(([name, value]) => `"${name}": "${value}"`).join(', ')}}`;
  const spellings = {
    usual: object,
    tight: object.replaceAll(' ', ''),
    number: object.replace(/"([1-9]\d*)"/g, '$1'),
    escape: object.replace('"404"', '"4\\u00304"').replaceAll('/', '\\/').replace('\xc3\xa9', '\\u00E9'),
    power: object.replace('"404"', '4.04e2'),
    quote: object.replace('a.com', 'a\\".com'),
    twice: object.replace('}', ', "status": "404", "revisit": "x"}'),
    blank: object.replace('a.com', 'a .com'),
    padded: `${object} \t`,
  };
  return `${position} ${spellings[spelling]}`;
}

const index = fc.record({
  captures: fc.array(capture, { minLength: 20, maxLength: 120, size: 'max' }),
  layout: one('cdxj', 'cdxj', 'classic', 'zipnum'),
  lineEnd: one('\n', '\n', '\r\n', '\n\n', '\n# note\n'),
  endsLastLine: fc.boolean(),
  partSize: fc.integer({ min: 50, max: 1200 }),
});
const selection = fc.record({
  url: one(undefined, '*', '*.a.com', 'a.com/x*', 'a.com/x/*'),
  filter: one(undefined, 'status=404', '!status=200', 'mime:é', 'url~x$', ['urlkey:x', 'status='], 'timestamp:2014'),
  from: one(undefined, undefined, '2015'),
});
const literalFilter = fc.record({
  field: one('status', 'statuscode', 'mime', 'url', 'length', 'digest', 'urlkey', 'revisit', undefined),
  operator: one('equals', 'contains', undefined),
  value: one('404', '40', '7', '-', '', 'x', '/x', 'a .com', 'a"', 'text/html', 'é', 'http://a.com/x', 'sha1:aaaa'),
  negate: fc.boolean(),
});
const dimensions = fc.subarray(['year', 'month', 'host', 'domain', 'mime', 'status']);
const draw = fc.record({ size: one(1, 5), seed: fc.nat(), perYear: fc.boolean(), distinctUrls: fc.boolean() });

const folder = folderWith({});
const path = join(folder, 'index');

function write({ captures, layout, lineEnd, endsLastLine }, spoil = (lines) => lines) {
  const lines = spoil(captures.map((fields) => lineOf(fields, layout === 'classic')).sort());
  const bytesOf = (some) => Buffer.from(some.join(lineEnd) + (endsLastLine ? lineEnd : ''), 'latin1');
  if (layout !== 'zipnum') {
    writeFileSync(path, bytesOf(layout === 'classic' ? [' CDX N b a m s k r M S V g', ...lines] : lines));
    return;
  }
  const blocks = [];
  let summary = '';
  for (let at = 0, offset = 0; at < lines.length; at += 4) {
    const block = gzipSync(bytesOf(lines.slice(at, at + 4)));
    summary += `${lines[at].split(' ', 2).join(' ')}\tshard\t${offset}\t${block.length}\t${blocks.push(block)}\n`;
    offset += block.length;
  }
  writeFileSync(path, summary, 'latin1');
  writeFileSync(`${path}.loc`, 'shard\tshard.gz\n');
  writeFileSync(join(folder, 'shard.gz'), Buffer.concat(blocks));
}

const lookUp = (opened, { url = '*', ...query }) => opened.lookup(url, query).nextLines;

/** All that the jobs give or throw, and the damage that they report. Without `partSize`, there is no pass. */
async function outcomes({ query, by, sample }, partSize, threads = 1) {
  const jobs = {
    async stats(opened, passOptions) {
      const { total, groups } = await statsOf(opened, { ...query, by }, passOptions);
      return { total, groups: (await toArray(groups)).flat() };
    },
    async sample(opened, passOptions) {
      return (await sampleLines(opened, { ...query, ...sample }, passOptions)).map(({ text }) => text);
    },
    async lines(opened, passOptions) {
      const pass = await Pass.plan(opened, query, passOptions);
      let text = '';
      if (pass)
        for await (const chunk of selectBytes(pass, () => lookUp(opened, query))) text += chunk.toString('latin1');
      else
        for await (const lines of batchesOf(lookUp(opened, query)))
          text += lines.map((line) => `${line.text}\n`).join('');
      return text;
    },
  };
  const found = {};
  for (const [name, job] of Object.entries(jobs)) {
    const damage = [];
    let opened;
    try {
      opened = await openIndex(path, { onDamage: (place) => damage.push(place) });
      found[name] = { result: await job(opened, { files: partSize ? opened.files : [], partSize, threads }), damage };
    } catch (error) {
      found[name] = { error: error.message, damage };
    } finally {
      await opened?.close();
    }
  }
  return found;
}

const job = fc.record({ query: selection, by: dimensions, sample: draw });

test('a pass gives what the index itself does, and needs no help with sound lines', async () => {
  await fc.assert(
    fc.asyncProperty(index, job, async (stored, given) => {
      write(stored);
      const expected = await outcomes(given);
      expect(expected.stats).toMatchObject({ result: {}, damage: [] });
      expect(await outcomes(given, stored.partSize)).toEqual(expected);
      const opened = await openIndex(path);
      const pass = await Pass.plan(opened, {}, { files: opened.files, partSize: 200, threads: 1 });
      const [total] = (await toArray(countByPart(pass, []))).flat();
      await opened.close();
      expect(total.part[0]).toBe(stored.captures.length);
    }),
    { seed: 1, ...runs(60) },
  );
});

test('a filter with a literal takes the same lines on bytes as on text', async () => {
  const filters = fc.array(fc.array(literalFilter, { minLength: 1, maxLength: 2 }), { minLength: 12, maxLength: 12 });
  await fc.assert(
    fc.asyncProperty(index, filters, async (stored, filterLists) => {
      write(stored);
      const opened = await openIndex(path);
      for (const filter of filterLists) {
        const pass = await Pass.plan(opened, { filter }, { files: opened.files, partSize: 500, threads: 1 });
        let text = '';
        for await (const chunk of selectBytes(pass, () => expect.unreachable())) text += chunk.toString('latin1');
        const expected = (await toArray(batchesOf(lookUp(opened, { filter })))).flat();
        expect(text).toBe(expected.map((line) => `${line.text}\n`).join(''));
      }
      await opened.close();
    }),
    { seed: 4, ...runs(60) },
  );
});

test('a byte that is changed or a line that is moved has the same effect with a pass', async () => {
  const fault = fc.record({
    line: fc.nat(),
    at: fc.nat(),
    byte: one('"', '\\', '\0', ' ', '\n', '\t', '}', 'z', '', undefined),
  });
  await fc.assert(
    fc.asyncProperty(index, job, fault, async (stored, given, { line, at, byte }) => {
      write(stored, (lines) => {
        const place = 1 + (line % (lines.length - 1));
        const text = lines[place];
        if (byte === undefined) return lines.with(place, lines[at % lines.length]);
        return lines.with(place, text.slice(0, at % text.length) + byte + text.slice((at % text.length) + 1));
      });
      expect(await outcomes(given, stored.partSize)).toEqual(await outcomes(given));
    }),
    { seed: 2, ...runs(100) },
  );
});

test('threads give the same results, and find disorder that opening does not', async () => {
  const captures = fc.sample(capture, { seed: 3, numRuns: 30_000 });
  const stored = { captures, layout: 'cdxj', lineEnd: '\n', endsLastLine: true };
  const given = { query: { filter: '!status=200' }, by: ['year', 'host'], sample: { size: 9, distinctUrls: true } };
  write(stored);
  expect(await outcomes(given, 100_000, 3)).toEqual(await outcomes(given));
  write(stored, (lines) => lines.with(20_123, lines[7]));
  const expected = await outcomes(given);
  expect(expected.lines.error).toContain('out of order');
  expect(await outcomes(given, 100_000, 3)).toEqual(expected);
});
