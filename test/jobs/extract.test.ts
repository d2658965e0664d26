import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { FileNames } from '../../src/jobs/extract/file-names.js';
import { extractCaptures, openArchive, openIndex, readPayload, writeIndex } from '../../src/node.js';
import { FREEZE_DRY, gzipped, indexed, noise, record, zip } from '../support/archives.js';
import { awkward, filesBelow, folderWith, readJsonLines, runs, surtkit, toArray } from '../support/files.js';
import { serveFolder } from '../support/http.js';

const dateOf = (day) => `2020-01-${String(day + 1).padStart(2, '0')}T00:00:00Z`;
const digestOf = (body) => `sha1:${createHash('sha1').update(body).digest('hex')}`;
const payloadOf = async (capture, options) => Buffer.concat(await toArray(readPayload(capture, options))).toString();

function revisit(url, day, body, original) {
  const fields = {
    'WARC-Payload-Digest': digestOf(body),
    'WARC-Profile': 'http://netpreserve.org/warc/1.1/revisits/identical-payload-digest',
    'WARC-Refers-To-Target-URI': original?.url,
    'WARC-Refers-To-Date': original && dateOf(original.day),
  };
  return record({ type: 'revisit', url, date: dateOf(day), http: 'HTTP/1.1 200 OK', body: '', fields });
}

async function collectionOf(files, options = {}) {
  const folder = folderWith(files);
  await writeIndex(folder, join(folder, 'index.cdxj'), options);
  return { folder, index: await openIndex(join(folder, 'index.cdxj')) };
}

async function recordsOf(path) {
  const archive = await openArchive(path);
  const records = [];
  for await (const found of archive.records()) {
    records.push({ ...found, text: await found.text(), stored: Buffer.concat(await toArray(found.storedBytes())) });
  }
  await archive.close();
  return records;
}

/** Each gives the options that lead to the archives of a collection. */
const SOURCES = {
  file: async () => ({}),
  HTTP: async (folder) => ({ archives: (await serveFolder(folder)).url }),
  Blob: async (folder) => ({
    archives: readdirSync(folder).map((name) => new File([readFileSync(join(folder, name))], name)),
  }),
};

test('any selection from a deduplicated collection gives, alone, the payloads of its source', async () => {
  const visits = fc.array(fc.record({ page: fc.nat(4), version: fc.nat(2), namesOriginal: fc.boolean() }), {
    minLength: 1,
    maxLength: 16,
  });
  const choices = fc.record({
    pages: fc.subarray([0, 1, 2, 3, 4], { minLength: 1 }),
    from: fc.nat(12),
    source: fc.constantFrom(...Object.keys(SOURCES)),
    packing: fc.constantFrom('gzip', 'plain', 'stored in a WACZ', 'deflated in a WACZ'),
  });
  const property = fc.asyncProperty(visits, choices, async (list, { pages, from, source, packing }) => {
    const holders = new Map();
    const expected = new Map();
    const records = list.map(({ page, version, namesOriginal }, day) => {
      const url = `http://a.example/${page}`;
      const body = `version ${version} ${noise(3000 * version, version).toString('hex')}`;
      if (pages.includes(page) && day >= from) expected.set(`${url} ${dateOf(day).replace(/\D/g, '')}`, body);
      if (holders.has(body))
        return revisit(url, day, body, namesOriginal || holders.get(body).url !== url ? holders.get(body) : undefined);
      holders.set(body, { url, day });
      return record({ url, date: dateOf(day), body });
    });
    const pack = packing === 'plain' ? Buffer.concat : gzipped;
    const warcs = {
      'archive/a.warc': pack(records.slice(0, 5)),
      'archive/b.warc': pack([record(), ...records.slice(5)]),
    };
    const files = packing.endsWith('WACZ')
      ? { 'all.wacz': await zip(warcs, packing.startsWith('stored') ? 0 : 6) }
      : { 'a.warc': warcs['archive/a.warc'], 'b.warc': warcs['archive/b.warc'] };
    const { folder, index } = await collectionOf(files);
    const output = join(folderWith(), 'out.warc.gz');
    const url = pages.map((page) => `a.example/${page}`);
    const options = { ...(await SOURCES[source](folder)), url, from: dateOf(from) };
    expect((await extractCaptures(index, output, options)).selected).toBe(expected.size);
    await index.close();
    expect(existsSync(output)).toBe(expected.size > 0);
    if (expected.size === 0) return;

    const { captures, damage } = await indexed(output);
    const names = captures.map((capture) => `${capture.url} ${capture.timestamp}`);
    expect([damage, new Set(names).size]).toEqual([[], names.length]);
    const alone = { index: await openIndex(captures), archives: output };
    for (const [name, body] of expected) expect(await payloadOf(captures[names.indexOf(name)], alone)).toBe(body);
    // Nothing else is there but originals.
    expect(captures.filter((capture, i) => !expected.has(names[i]) && capture.mime === 'warc/revisit')).toEqual([]);
  });
  await fc.assert(property, runs(40));
});

describe('a WARC', () => {
  const GZIP_CORPUS = readdirSync(awkward('')).filter((name) => /(?<!whole-file-gzip)\.warc\.gz$/.test(name));

  test('is the same with and without the shortcut, whatever is wrong with the archives', async () => {
    const property = fc.asyncProperty(fc.constantFrom(...GZIP_CORPUS), fc.nat(), async (name, spoilt) => {
      const bytes = readFileSync(awkward(name));
      const { index, folder } = await collectionOf({ [name]: bytes }, { records: 'all' });
      bytes[spoilt % bytes.length] ^= 1;
      writeFileSync(join(folder, name), bytes);
      const outcomes = [];
      for (const shortcut of [true, false]) {
        const output = join(folderWith(), 'out.warc.gz');
        const damage = [];
        await extractCaptures(index, output, { shortcut, onDamage: (range) => damage.push(range) });
        const written = readFileSync(output);
        outcomes.push([damage, written.subarray(written.indexOf('\x1f\x8b\x08\0', 9, 'latin1')).toString('hex')]);
      }
      expect(outcomes[0]).toEqual(outcomes[1]);
    });
    await fc.assert(property, runs(40));
  });

  test('says where it came from, and has gzip members as they were stored', async () => {
    const member = gzipSync(record({ body: noise(5 << 20) }), { level: 1 });
    const { index, folder } = await collectionOf({
      'a.warc.gz': Buffer.concat([gzipped([record({ url: 'http://b.example/' })]), member]),
    });
    const { url, traffic } = await serveFolder(folder);
    await extractCaptures(index, join(folder, 'out.warc.gz'), { url: 'example.com', archives: `${url}/?token=secret` });
    const [info, copy, ...rest] = await recordsOf(join(folder, 'out.warc.gz'));
    expect([info.type, copy.stored.equals(member), rest, traffic.requests]).toEqual(['warcinfo', true, [], 1]);
    expect(info.text).toContain(`source: index.cdxj\r\narchives: ${url}/\r\nselection: {"url":"example.com"}`);
  });

  test.each([
    ['after', 10, true],
    ['after', 90_000, false],
    ['before', 10, false],
    ['before', 90_000, true],
  ])('keeps the request that is %s the answer to a POST of %i bytes', async (place, size, isGzip) => {
    const exchange = (method, id) => {
      const linked = (own, other, isLater) => ({
        'WARC-Record-ID': own,
        'WARC-Concurrent-To': isLater ? other : undefined,
      });
      const body = method === 'GET' ? '' : `q=${noise(size / 2).toString('hex')}`;
      const http = `${method} / HTTP/1.1\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: ${body.length}`;
      const request = record({
        type: 'request',
        http,
        body,
        fields: linked(`<q${id}>`, `<a${id}>`, place === 'after'),
      });
      const answer = record({ body: method, fields: linked(`<a${id}>`, `<q${id}>`, place === 'before') });
      return place === 'after' ? [answer, request] : [request, answer];
    };
    const records = [...exchange('GET', 1), ...exchange('POST', 2)];
    const { index, folder } = await collectionOf({ 'a.warc': isGzip ? gzipped(records) : Buffer.concat(records) });
    const keysOf = async (path) => (await indexed(path, { postAppend: true })).captures.map(({ urlkey }) => urlkey);
    for (const source of ['file', 'HTTP']) {
      const output = join(folderWith(), 'out.warc.gz');
      expect((await extractCaptures(index, output, await SOURCES[source](folder))).written).toBe(3);
      expect(await keysOf(output)).toEqual(await keysOf(join(folder, 'a.warc')));
    }
  });

  test('takes in ARC records, zstd records, saved pages and segments', async () => {
    const segment = (number, fields) => ({
      'WARC-Segment-Number': number,
      'WARC-Payload-Digest': undefined,
      ...fields,
    });
    const others = ['legacy.arc.gz', 'dictionary.warc.zst'];
    const { index, folder } = await collectionOf({
      ...Object.fromEntries(others.map((name) => [name, readFileSync(awkward(name))])),
      'page.html': FREEZE_DRY,
      'parts.warc.gz': gzipped([
        record({ url: 'http://parts.example/', body: 'one ', fields: segment(1, { 'WARC-Record-ID': '<p>' }) }),
        record({
          type: 'continuation',
          body: 'two',
          fields: segment(2, { 'WARC-Segment-Origin-ID': '<p>', 'WARC-Segment-Total-Length': 7 }),
        }),
      ]),
    });
    const output = join(folderWith(), 'out.warc.gz');
    await extractCaptures(index, output, { archives: folder });
    const contents = async (from, archives) => {
      const all = [];
      for await (const capture of from.scan())
        all.push(`${capture.url} ${capture.timestamp} ${await payloadOf(capture, { index: from, archives })}`);
      return all.sort();
    };
    expect(await contents(await openIndex((await indexed(output)).captures), output)).toEqual(
      await contents(index, folder),
    );
  });
});

describe('from a server', () => {
  const records = Array.from({ length: 40 }, (_, i) =>
    record({ url: `http://${i % 10 < 3 ? 'a' : 'b'}.example/${i}`, body: noise(30_000, i) }),
  );

  test('neighbours come in one request, and an interrupted run goes on', async () => {
    const { index, folder } = await collectionOf({ 'a.warc.gz': gzipped(records) });
    let allowed = 2;
    const { url, traffic } = await serveFolder(folder, (_, response) => {
      allowed--;
      if (allowed < 0) response.writeHead(503, { 'content-length': 0 }).end();
      return allowed < 0;
    });
    const out = folderWith();
    const extract = () =>
      extractCaptures(index, join(out, 'a.warc.gz'), { url: 'a.example/*', archives: url, retries: 0 });
    await expect(extract()).rejects.toMatchObject({ status: 503 });
    expect(readdirSync(out)).toEqual(['.a.warc.gz.download']);
    allowed = Infinity;
    traffic.requests = 0;
    expect(await extract()).toEqual({ selected: 12, written: 12, damaged: 0 });
    expect([traffic.requests, readdirSync(out)]).toEqual([2, ['a.warc.gz']]);
  });

  test('an archive that is missing is an error, with no output', async () => {
    const { index } = await collectionOf({ 'a.warc.gz': gzipped(records) });
    for (const name of ['a.warc.gz', 'a.jsonl', 'a/']) {
      const out = folderWith();
      const archives = (await serveFolder(out)).url;
      await expect(extractCaptures(index, join(out, name), { archives })).rejects.toMatchObject({ code: 'not-found' });
      expect(readdirSync(out)).toEqual([]);
    }
  });
});

describe('the command', () => {
  const html = (title) => `<title>${title}</title><script>no()</script><p>Caf&eacute; <b>au</b> lait`;
  const GOOD = [
    record({ url: 'http://a.example/', date: dateOf(0), body: html('Old') }),
    record({ url: 'http://a.example/', date: dateOf(1), body: html('New') }),
    record({ url: 'http://a.example/', date: dateOf(2), http: 'HTTP/1.1 503 Busy\r\nContent-Type: text/html' }),
    revisit('http://a.example/d/copy', 3, html('Old'), { url: 'http://a.example/', day: 0 }),
    record({
      url: 'http://a.example/d/a.txt?v=1',
      http: 'HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Encoding: gzip',
      body: gzipSync('plain'),
    }),
    record({ url: 'http://a.example/d', http: 'HTTP/1.1 200 OK\r\nContent-Type: image/png', body: 'png' }),
  ];

  test('writes the latest good capture of each URL to a folder, or the closest, or all', async () => {
    const { folder: cwd } = await collectionOf({ 'a.warc.gz': gzipped(GOOD) });
    expect(surtkit(['extract', 'index.cdxj', '*', '-o', 'latest/'], { cwd })).toMatchObject({ status: 0, stderr: '' });
    const rows = readJsonLines(join(cwd, 'latest/manifest.jsonl'));
    expect(rows.map(({ path }) => [path, readFileSync(join(cwd, 'latest', path), 'utf8')])).toEqual([
      ['a.example/index.html', html('New')],
      ['a.example/d/copy.html', html('Old')],
      ['a.example/d/a@v=1.txt', 'plain'],
      [expect.stringMatching(/^a\.example\/d~\w{8}$/), 'png'],
    ]);
    expect(statSync(join(cwd, 'latest/a.example/index.html')).mtime).toEqual(new Date(dateOf(1)));
    surtkit(['extract', 'index.cdxj', '*', '--closest', '2019', '-o', 'first/'], { cwd });
    expect(readFileSync(join(cwd, 'first/a.example/index.html'), 'utf8')).toBe(html('Old'));
    surtkit(['extract', 'index.cdxj', '*', '--all', '-o', 'all/'], { cwd });
    expect(filesBelow(join(cwd, 'all'))).toHaveLength(GOOD.length + 1);
    expect(surtkit(['extract', 'index.cdxj', '*', '-o', 'all/'], { cwd })).toMatchObject({ status: 2 });
  });

  test('writes the text of the pages in a list', async () => {
    const { folder: cwd } = await collectionOf({ 'a.warc.gz': gzipped(GOOD) });
    const input = '\ufeffa.example/d/copy\r\n\r\na.example/d/*\r\n';
    expect(surtkit(['extract', 'index.cdxj', '-o', 'out.jsonl'], { cwd, input }).status).toBe(0);
    expect(readJsonLines(join(cwd, 'out.jsonl'))).toEqual([
      {
        url: 'http://a.example/d/copy',
        timestamp: '20200104000000',
        mime: 'text/html',
        title: 'Old',
        text: 'Café au lait',
      },
      {
        url: 'http://a.example/d/a.txt?v=1',
        timestamp: '20200102030405',
        mime: 'text/plain',
        title: '',
        text: 'plain',
      },
    ]);
  });

  test.each(['out.warc.gz', 'out.jsonl', 'out/'])('reports damage, and writes the rest to %s', async (output) => {
    const wrongDigest = record({ url: 'http://c.example/', fields: { 'WARC-Payload-Digest': digestOf('other') } });
    const bytes = gzipped([...GOOD, revisit('http://lost.example/', 4, 'gone'), wrongDigest]);
    const { folder: cwd } = await collectionOf({ 'a.warc.gz': bytes });
    bytes[gzipped(GOOD.slice(0, 5)).length - 6] ^= 1;
    writeFileSync(join(cwd, 'a.warc.gz'), bytes);
    const all = output === 'out/' ? ['--all'] : [];
    const { status, stderr } = surtkit(['extract', 'index.cdxj', '*', ...all, '-o', output], { cwd });
    expect(status).toBe(3);
    expect(stderr.trim().split('\n')).toEqual([
      expect.stringMatching(/a\.warc\.gz, offset \d+: .*a\.txt.*checksum/),
      expect.stringMatching(/lost\.example.*original/),
      expect.stringMatching(/c\.example.*digest/i),
    ]);
    const written = {
      'out.warc.gz': async () => (await indexed(join(cwd, output))).captures,
      'out.jsonl': () => readJsonLines(join(cwd, output)),
      'out/': () => readJsonLines(join(cwd, 'out/manifest.jsonl')),
    };
    expect((await written[output]()).map(({ url }) => url)).toContain('http://c.example/');
    const unchecked = surtkit(['extract', 'index.cdxj', 'c.example', '--no-verify', '-o', `2${output}`], { cwd });
    expect(unchecked.status).toBe(0);
  });

  test('takes a page whose Content-Type lacks its semicolon', async () => {
    const http = 'HTTP/1.1 200 OK\r\nContent-Type: text/html charset=utf-8';
    const { folder: cwd } = await collectionOf({ 'a.warc': record({ http }) });
    expect(surtkit(['extract', 'index.cdxj', '*', '-o', 'out.jsonl'], { cwd }).status).toBe(0);
    expect(readJsonLines(join(cwd, 'out.jsonl'))).toMatchObject([{ mime: 'text/html', text: 'hello' }]);
  });

  test("names the original, and not its revisit, if the original's digest does not fit", async () => {
    const url = 'http://a.example/';
    const { folder: cwd } = await collectionOf({
      'first.warc': record({ url, date: dateOf(0), fields: { 'WARC-Payload-Digest': digestOf('other') } }),
      'second.warc': revisit(url, 1, 'other'),
    });
    const { status, stderr } = surtkit(['extract', 'index.cdxj', url, '-o', 'out/'], { cwd });
    expect([status, stderr]).toEqual([3, expect.stringMatching(/^surtkit: first\.warc, offset 0: .*Digest/)]);
  });

  test('says so if the list of URLs is empty', async () => {
    const { folder: cwd } = await collectionOf({ 'a.warc': record() });
    const { status, stderr } = surtkit(['extract', 'index.cdxj', '-o', 'out.jsonl'], { cwd, input: 'name,url\n' });
    expect([status, stderr]).toEqual([1, expect.stringContaining('has no URL')]);
  });

  test('overwrites no archive, and writes nothing if nothing matches', async () => {
    const { folder: cwd } = await collectionOf({ 'a.warc.gz': gzipped(GOOD) });
    expect(surtkit(['extract', 'index.cdxj', '*', '-o', 'a.warc.gz'], { cwd }).stderr).toContain(
      'will not be overwritten',
    );
    for (const output of ['b.warc.gz', 'b.wacz', 'b.jsonl', 'b/']) {
      expect(surtkit(['extract', 'index.cdxj', 'none.example', '-o', output], { cwd }).status).toBe(1);
    }
    expect(readdirSync(cwd)).toEqual(['a.warc.gz', 'index.cdxj']);
  });

  test('writes a WACZ that can be searched and read', async () => {
    const { folder: cwd } = await collectionOf({ 'a.warc.gz': gzipped(GOOD) });
    expect(surtkit(['extract', 'index.cdxj', 'a.example/d/copy', '-o', 'b.wacz'], { cwd }).status).toBe(0);
    expect(surtkit(['get', 'b.wacz', 'a.example/d/copy'], { cwd }).stdout).toBe(html('Old'));
  });
});

test('no URL gets a path outside the folder, or one that another has on any file system', () => {
  const parts = fc.constantFrom(
    '/',
    '/',
    'a',
    'A',
    '..',
    '.',
    '%2e%2e',
    '%2F',
    '\\',
    '?',
    'é',
    'e\u0301',
    'CON',
    ' ',
    '\0',
    '%ff',
    'x'.repeat(300),
    '😀'.repeat(99),
    '.html',
    'manifest.jsonl',
  );
  const urls = fc.tuple(fc.constantFrom('http://h/', 'http://', 'urn:', ''), fc.array(parts, { maxLength: 12 }));
  const origins = fc.record({ url: urls.map(([start, rest]) => start + rest.join('')), isHtml: fc.boolean() });
  const property = fc.property(fc.array(origins, { maxLength: 30 }), (list) => {
    const names = new FileNames('manifest.jsonl');
    const paths = ['manifest.jsonl', ...[...list, ...list].map((origin) => names.pathFor(origin))];
    const folded = paths.map((path) => path.normalize('NFD').toLowerCase());
    expect(new Set(folded).size).toBe(paths.length);
    for (const path of folded) expect(folded.filter((other) => other.startsWith(`${path}/`))).toEqual([]);
    for (const path of paths) expect(Buffer.byteLength(path)).toBeLessThan(900);
    for (const name of paths.flatMap((path) => path.split('/'))) {
      expect(name).not.toMatch(/^$|^\.|[. ]$|[\0-\x1f\\:?]|^con(\.|$)/i);
      expect(Buffer.byteLength(name)).toBeLessThan(255);
    }
  });
  fc.assert(property);
});
