import fc from 'fast-check';

/** Mostly one of the usual values, and now and then an odd one. */
const mostly = (usual: fc.Arbitrary<string>, odd: fc.Arbitrary<string>, weight = 15) =>
  fc.oneof({ arbitrary: usual, weight }, odd);

const textOf = (units: Iterable<string>, minLength = 0) =>
  fc.string({ unit: fc.constantFrom(...units), minLength, maxLength: 11 });

const plain = textOf('ab1,|!#?/:=-@.~[]{}%', 1);
const ESCAPES = [
  '\\u00e9',
  '\\u65E5',
  '\\u00a0',
  '\\u0041',
  '\\u2028',
  '\\ufeff',
  '\\ud83d\\ude00',
  '\\ud83d',
  '\\u12',
];
const odd = textOf([...'a \t"\'+é日\xa0\x7f\0😀', '\\"', '\\\\', '\\/', ...ESCAPES]);
const text = mostly(
  plain.map((rest) => `a${rest}`),
  fc.oneof(plain, odd),
);
const number = mostly(
  fc.nat(999).map(String),
  fc.constantFrom('-', '', '007', '0', '40000', '1e3', '999999999999999', '9007199254740993', '4294967296'),
);
const origin = mostly(
  fc.constantFrom('http://a.test', 'http://a.test:80', 'https://www.b.co.uk', 'HTTP://u@1.2.3.4', 'http://a.testa'),
  fc.constantFrom(
    'dns:a.test',
    'http:///',
    'http://[::1]x',
    'http://[::1]:8',
    'http://\\u00e9.test',
    'http://é.test',
    '',
    '=',
  ),
  6,
);
const foreign = textOf([...'a/?#é日😀', '\\u00e9', '\\u65e5', '\\ud83d\\ude00']);
const path = mostly(mostly(plain, foreign, 3), odd).map((rest) => (rest.length % 3 === 0 ? rest : `/${rest}`));

const VALUES = {
  url: fc.tuple(origin, path).map((parts) => parts.join('')),
  mime: text,
  status: number,
  digest: mostly(fc.constantFrom('sha1:AB', 'AB', 'sha256:AB', 'sha1:a:b', 'sha1:', 'sha1'), text),
  length: number,
  offset: number,
  filename: mostly(text, fc.constant('crawl-data/CC/segments/1.2/warc/a.gz'), 3),
};
const otherName = mostly(
  fc.constantFrom(
    'charset',
    'languages',
    'redirect',
    'mime-detected',
    'robotflags',
    'method',
    'a,b',
    'ip',
    'constructor',
  ),
  fc.constantFrom('url', 'mime', 'status', 'urlkey', 'timestamp', '100', '__proto__', 'fileXname', ''),
  5,
);
const members = fc
  .tuple(
    fc.record(VALUES, { requiredKeys: ['url'] }),
    fc.array(fc.tuple(otherName, text), { maxLength: 2 }),
    fc.nat(12),
  )
  .map(([standard, others, turn]) => {
    const all = [...Object.entries(standard), ...others];
    return [...all.slice(turn), ...all.slice(0, turn)];
  });

const timestamp = mostly(
  fc.constantFrom('20200229235959', '19991231000000', '19600101000000'),
  fc.constantFrom('20210229000000', '20201301000000', '20200100000000', '20200101000060', '00500101000000', '2020'),
  6,
);

/** CDXJ lines that are ordinary, or differ from that in one or two ways. */
export const cdxjLine = fc
  .tuple(
    text,
    timestamp,
    members,
    fc.constantFrom(' ', ' ', ''),
    mostly(fc.constant('}'), fc.constantFrom('}\r', '', '}}', ',}')),
  )
  .map(([key, time, pairs, blank, end]) => {
    const object = pairs.map(([name, value]) => `"${name}":${blank}"${value}"`).join(`,${blank}`);
    return `${key} ${time} {${object}${end}`;
  });
