import { surt } from '../../src/index.js';
import { fileWith, inByteOrder, textOf } from './files.js';

/** A CDXJ line, written without the code under test but for its key. */
export function line(url, timestamp = '20200102030405', fields = {}, key = surt(url)) {
  const all = {
    url,
    mime: 'text/html',
    status: '200',
    digest: 'sha1:AAAA',
    length: '100',
    offset: '0',
    filename: 'a.warc.gz',
    ...fields,
  };
  const members = Object.entries(all).flatMap(([name, value]) =>
    value === undefined ? [] : [`"${name}": ${JSON.stringify(value)}`],
  );
  return `${key} ${timestamp} {${members.join(', ')}}`;
}

export const indexOf = (lines, name = 'index.cdxj') => fileWith(name, textOf(inByteOrder(lines)));

export const manyLines = (count) =>
  Array.from({ length: count }, (_, i) =>
    line(`http://host${(i * 7919) % 997}.example/page/${i}`, `${2000 + (i % 20)}0102030405`, { offset: String(i) }),
  );

export const fieldsOf = (text) => ({
  urlkey: text.split(' ')[0],
  timestamp: text.split(' ')[1],
  ...JSON.parse(text.slice(text.indexOf(' {'))),
});
