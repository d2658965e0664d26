import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, surtkit } from '../support/files.js';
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
  expect(surtkit(['merge', indexOf([...manyLines(120_000), last]), '-o', path]).status).toBe(0);

  const [rows, groups, types, row] = JSON.parse((await run('python3', ['-c', QUERY, path])).stdout);
  expect([rows, groups, Object.keys(types).length]).toEqual([120_001, 6, 32]);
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
