"""Takes stats, csv, json or parquet, a CDXJ file and an output, and does that job with DuckDB on two threads."""
import sys

import duckdb

job = sys.argv[1]
# Bound parameters would make DuckDB import pandas, and the time for that is not its own.
index, output = ("'" + path.replace("'", "''") + "'" for path in sys.argv[2:])

ALL_FIELDS = """{url: 'VARCHAR', mime: 'VARCHAR', status: 'SMALLINT', digest: 'VARCHAR', length: 'BIGINT',
                 "offset": 'BIGINT', filename: 'VARCHAR'}"""
STATS_FIELDS = "{mime: 'VARCHAR', length: 'BIGINT'}"

# No line holds the separator, so each is read whole.
captures = f"""
    SELECT split_part(line, ' ', 1) AS urlkey, split_part(line, ' ', 2) AS timestamp,
           unnest(from_json(substr(line, strpos(line, ' {{') + 1), to_json({STATS_FIELDS if job == "stats" else ALL_FIELDS})))
    FROM read_csv({index}, columns = {{line: 'VARCHAR'}}, delim = '\x01', quote = '', escape = '', header = false,
                  auto_detect = false)"""
stats = f"""
    SELECT left(timestamp, 4) AS year, count(*) AS captures, count(DISTINCT urlkey) AS urls,
           count(DISTINCT split_part(urlkey, ')', 1)) AS hosts, sum(length) AS bytes,
           count_if(mime = 'warc/revisit') AS revisits, min(timestamp) AS first, max(timestamp) AS last
    FROM ({captures}) GROUP BY year ORDER BY year"""

query, file_format = (stats, "csv") if job == "stats" else (captures, job)
connection = duckdb.connect(config={"threads": 2})
connection.execute("SET enable_progress_bar = false")
connection.execute(f"COPY ({query}) TO {output} (FORMAT {file_format})")
