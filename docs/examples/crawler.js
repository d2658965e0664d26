// Fetches a URL, with POST if form data is given. It appends the exchange to crawl.warc.gz, and adds it to crawl.cdxj.
import { appendFileSync, existsSync, statSync } from 'node:fs';
import { captureOfRecord, mergeIndexes } from 'surtkit/node';
import { WARCRecord, WARCSerializer } from 'warcio';

const ARCHIVE = 'crawl.warc.gz';
const INDEX = 'crawl.cdxj';
const [url, requestBody] = process.argv.slice(2);
const method = requestBody === undefined ? 'GET' : 'POST';
const headers = requestBody === undefined ? {} : { 'content-type': 'application/x-www-form-urlencoded' };
const answer = await fetch(url, { method, headers, body: requestBody, redirect: 'manual' });

// `fetch` has decoded the body, so the headers that describe its coding no longer hold.
const httpHeaders = [...answer.headers].filter(([name]) => !/^(content-length|.*-encoding)$/.test(name));
const statusline = `HTTP/1.1 ${answer.status} ${answer.statusText}`;
const response = WARCRecord.create({ url, type: 'response', statusline, httpHeaders }, answer.body ?? []);
const { pathname, search } = new URL(url);
const request = WARCRecord.create(
  {
    url,
    type: 'request',
    statusline: `${method} ${pathname}${search} HTTP/1.1`,
    httpHeaders: { ...headers, 'content-length': String(Buffer.byteLength(requestBody ?? '')) },
    warcHeaders: { 'WARC-Concurrent-To': response.warcHeader('WARC-Record-ID') },
  },
  [Buffer.from(requestBody ?? '')],
);

const offset = existsSync(ARCHIVE) ? statSync(ARCHIVE).size : 0;
const responseBytes = await WARCSerializer.serialize(response, { gzip: true });
const requestBytes = await WARCSerializer.serialize(request, { gzip: true });
appendFileSync(ARCHIVE, Buffer.concat([responseBytes, requestBytes]));

const place = { filename: ARCHIVE, offset, length: responseBytes.length };
const capture = captureOfRecord(response, { ...place, postAppend: true, request, requestBody });
await mergeIndexes(existsSync(INDEX) ? [INDEX, [capture]] : [capture], INDEX);
