import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, inByteOrder, readLines, surtkit } from '../support/files.js';
import { indexOf, line, manyLines } from '../support/indexes.js';
import { run } from './programs.js';

const QUERY = `
import duckdb, json, sys
table = duckdb.read_parquet(sys.argv[1])
last = table.order('url_surtkey desc').fetchone()
groups = duckdb.execute('select count(distinct row_group_id) from parquet_metadata(?)', [sys.argv[1]]).fetchone()[0]
print(json.dumps([len(table), groups, dict(zip(table.columns, map(str, table.types))), dict(zip(table.columns, last))], default=str))`;

test('DuckDB reads our Parquet', async () => {
  const filename = 'crawl-data/CC-MAIN-2024-30/segments/17.1/warc/a.warc.gz';
  const last = line('https://me.blogspot.co.uk:8443/é?q=1', '20240722120756', {
    offset: String(2 ** 40),
    languages: 'eng',
    filename,
  });
  const path = join(folderWith(), 'a.parquet');
  const index = indexOf([...manyLines(120_000), last]);
  expect(surtkit(['merge', index, '-o', path]).status).toBe(0);

  const [rows, groups, types, row] = JSON.parse((await run('python3', ['-c', QUERY, path])).stdout);
  expect([rows, Object.keys(types).length]).toEqual([120_001, 32]);
  // A row group holds a few MiB of lines, which bounds the writer's memory.
  expect(statSync(index).size / groups).toBeGreaterThan(2 << 20);
  expect(statSync(index).size / groups).toBeLessThan(5 << 20);
  expect(types).toMatchObject({
    url: 'VARCHAR',
    url_port: 'INTEGER',
    fetch_time: 'TIMESTAMP',
    fetch_status: 'SMALLINT',
    warc_record_offset: 'BIGINT',
    warc_record_length: 'BIGINT',
  });
  expect(row).toMatchObject({
    url: 'https://me.blogspot.co.uk:8443/é?q=1',
    url_host_name_reversed: 'uk.co.blogspot.me',
    url_host_registered_domain: 'blogspot.co.uk',
    url_host_5th_last_part: null,
    url_port: 8443,
    url_query: 'q=1',
    fetch_time: '2024-07-22 12:07:56',
    content_languages: 'eng',
    content_charset: null,
    warc_record_offset: 2 ** 40,
    crawl: 'CC-MAIN-2024-30',
    subset: 'warc',
  });
});

const duckdb = async (script, ...args) =>
  (await run('python3', ['-c', `import duckdb, json, sys\n${script}`, ...args])).stdout;

test("columns are filled as in Common Crawl's table", async () => {
  const urls = [
    'https://A.com:443/a/../b c?',
    'http://b.com.',
    'http://bücher.invalidtld/',
    'dns:d.com',
    'http://10.0.0.1/',
  ];
  const lines = urls.map((url, i) => line(url, undefined, {}, `key${i}`));
  const path = join(folderWith(), 'a.parquet');
  expect(surtkit(['merge', indexOf(lines), '-o', path]).status).toBe(0);
  const columns =
    'url_host_name, url_host_tld, url_host_registry_suffix, url_port, url_path, url_query, content_digest';
  const rows = await duckdb(
    `print(json.dumps(duckdb.read_parquet(sys.argv[1]).select('${columns}').fetchall()))`,
    path,
  );
  expect(JSON.parse(rows)).toEqual([
    ['a.com', 'com', 'com', 443, '/a/../b c', '', 'AAAA'],
    ['b.com', 'com', 'com', null, '', null, 'AAAA'],
    ['xn--bcher-kva.invalidtld', 'invalidtld', null, null, '/', null, 'AAAA'],
    ['d.com', 'com', 'com', null, null, null, 'AAAA'],
    ['10.0.0.1', null, null, null, '/', null, 'AAAA'],
  ]);
});

test.each([
  ['compression gzip', 'timestamp_ms'],
  ['compression zstd', 'timestamptz'],
  ['compression snappy, parquet_version v2', 'timestamp_ns'],
  ['compression brotli, row_group_size 2048', 'timestamp'],
])("DuckDB's Parquet is read with %s and %s", async (settings, timeType) => {
  const folder = folderWith();
  const [table, index] = ['a.parquet', 'a.cdxj'].map((name) => join(folder, name));
  const query = `select 'com,a)/' || i as url_surtkey, 'http://a.com/' || i as url,
    '2020-01-02 03:04:05+00'::${timeType} as fetch_time, 200::smallint as fetch_status,
    if(i % 3 = 0, null, 'D' || i) as content_digest, 'text/html' as content_mime_type, 'a.warc.gz' as warc_filename,
    i::integer as warc_record_offset, 100 as warc_record_length from range(9000) t(i)`;
  await duckdb('duckdb.execute(sys.argv[1])', `copy (${query}) to '${table}' (${settings})`);
  expect(surtkit(['merge', table, '-o', index]).status).toBe(0);
  const expected = Array.from({ length: 9000 }, (_, i) =>
    line(`http://a.com/${i}`, undefined, { digest: i % 3 === 0 ? undefined : `D${i}`, offset: String(i) }),
  );
  expect(readLines(index)).toEqual(inByteOrder(expected));
});
