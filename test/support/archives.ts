import { createCipheriv, createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { Uint8ArrayReader, Uint8ArrayWriter, ZipWriter } from '@zip.js/zip.js';
import { indexArchives } from '../../src/node.js';
import { toArray } from './files.js';

/** Incompressible bytes that depend only on the seed. */
export function noise(length, seed = 0) {
  const key = createHash('md5').update(String(seed)).digest();
  return createCipheriv('aes-128-ctr', key, key).update(Buffer.alloc(length));
}

export function record({
  type = 'response',
  url = 'http://example.com/',
  date = '2020-01-02T03:04:05Z',
  body = 'hello',
  http = undefined,
  fields = {},
  lengthError = 0,
} = {}) {
  const head = http ?? (type === 'response' ? 'HTTP/1.1 200 OK\r\nContent-Type: text/html' : undefined);
  const block = Buffer.concat([Buffer.from(head ? `${head}\r\n\r\n` : '', 'latin1'), Buffer.from(body)]);
  const all = {
    'WARC-Type': type,
    'WARC-Target-URI': url,
    'WARC-Date': date,
    'WARC-Payload-Digest': `sha1:${createHash('sha1').update(body).digest('hex')}`,
    'Content-Type': head ? 'application/http' : 'text/plain',
    ...fields,
    'Content-Length': block.length + lengthError,
  };
  const lines = Object.entries(all).flatMap(([name, value]) => (value === undefined ? [] : [`${name}: ${value}\r\n`]));
  return Buffer.concat([Buffer.from(`WARC/1.1\r\n${lines.join('')}\r\n`), block, Buffer.from('\r\n\r\n')]);
}

export const gzipped = (records, level = 6) => Buffer.concat(records.map((bytes) => gzipSync(bytes, { level })));

export const pages = (count, host = 'example.com') =>
  Array.from({ length: count }, (_, i) =>
    record({ url: `http://${host}/${i}`, body: noise(100 + ((i * 37) % 900), i) }),
  );

export const offsetsOf = (parts) => parts.map((_, i) => parts.slice(0, i).reduce((sum, part) => sum + part.length, 0));

export async function zip(entries, level = 0) {
  const writer = new ZipWriter(new Uint8ArrayWriter(), { level, useWebWorkers: false });
  for (const [name, bytes] of Object.entries(entries))
    await writer.add(name, new Uint8ArrayReader(new Uint8Array(Buffer.from(bytes))));
  return writer.close();
}

export async function indexed(inputs, options = {}) {
  const damage = [];
  const warnings = [];
  const captures = await toArray(
    indexArchives(inputs, {
      onDamage: (range) => damage.push(range),
      onWarning: (text) => warnings.push(text),
      ...options,
    }),
  );
  return { captures, damage, warnings };
}

export const FREEZE_DRY = `<!DOCTYPE html><html><head><meta charset="utf-8"><meta http-equiv="Memento-Datetime" content="Sat, 18 Aug 2018 18:02:20 GMT"><link href="https://saved.example/a?x=1&amp;y=2" rel="original"></head><body><h1>Frozen café</h1></body></html>`;
export const SINGLE_FILE = `<!DOCTYPE html> <html lang=en><!--\n Page saved with SingleFile \n url: https://saved.example/b \n saved date: Tue Mar 05 2024 00:11:12 GMT+0100 (Central European Standard Time)\n--><meta charset=utf-8><h1>Single</h1>`;
