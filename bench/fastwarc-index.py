"""Prints the offset, length, URL, date, status, type and digest of each response in a WARC file."""
import os
import sys

from fastwarc.stream_io import FileStream, GZipStream
from fastwarc.warc import ArchiveIterator, WarcRecordType


def main(path):
    stream = FileStream(path, "rb")
    if path.endswith(".gz"):
        stream = GZipStream(stream)
    response = WarcRecordType.response
    # A record's length is known only when the next one starts, so no type can be filtered out.
    offset, fields = 0, None
    with open(sys.stdout.fileno(), "w", buffering=1 << 16, encoding="utf-8") as output:
        for record in ArchiveIterator(stream, parse_http=False):
            if fields:
                output.write(f"{offset} {record.stream_pos - offset} {fields}\n")
                fields = None
            if record.record_type == response:
                record.parse_http()
                offset, headers = record.stream_pos, record.headers
                fields = (
                    f"{headers['WARC-Target-URI']} {headers['WARC-Date']} {record.http_headers.status_code} "
                    f"{record.http_content_type} {headers.get('WARC-Payload-Digest')}"
                )
        if fields:
            output.write(f"{offset} {os.path.getsize(path) - offset} {fields}\n")


main(sys.argv[1])
