import fc from 'fast-check';

const oneOf = (...texts: string[]): fc.Arbitrary<string> => fc.constantFrom(...texts);
const joined = (...parts: fc.Arbitrary<string>[]): fc.Arbitrary<string> =>
  fc.tuple(...parts).map((texts) => texts.join(''));
const repeated = (
  part: fc.Arbitrary<string>,
  separator: string,
  minLength: number,
  maxLength: number,
): fc.Arbitrary<string> => fc.array(part, { minLength, maxLength }).map((texts) => texts.join(separator));
const rarely = (rare: fc.Arbitrary<string>, usual: fc.Arbitrary<string> = fc.constant('')): fc.Arbitrary<string> =>
  fc.oneof({ arbitrary: usual, weight: 5 }, { arbitrary: rare, weight: 1 });
const drawn = (alphabet: string, minLength: number, maxLength = minLength): fc.Arbitrary<string> =>
  fc.string({ unit: oneOf(...alphabet), minLength, maxLength });

const word = drawn('abcdefghijklmnopqrstuvxyz', 1, 8);
const number = fc.nat(99_999).map(String);
const id = (length: number): fc.Arbitrary<string> => drawn('0123456789abcdefABCDEF', length);
const text = fc.oneof(word, number, joined(word, oneOf('-', '_', '.', '%20', '%C3%A9', '+', ',', 'A', 'Z'), word));

const host = joined(oneOf('', 'www.', 'www2.', 'blog.'), word, oneOf('.test', '.example', '.co.example'));
const path = joined(repeated(joined(fc.constant('/'), text), '', 0, 4), oneOf('/', '/index.html', '/a'));
const argument = rarely(
  joined(oneOf('sid=', 'PHPSESSID=', 'jsessionid='), id(32)),
  joined(word, fc.constant('='), text),
);

/** URLs such as a crawler records: http(s), a host name, a path, and at times a port, a query or a session id. */
export function realisticUrls(): fc.Arbitrary<string> {
  const query = fc.oneof(fc.constant(''), joined(fc.constant('?'), repeated(argument, '&', 1, 4)));
  return joined(oneOf('http://', 'https://'), host, rarely(oneOf(':80', ':443', ':8080')), path, query);
}

const oddText = fc.oneof(
  text,
  oneOf(
    '.',
    '..',
    '',
    ' ',
    '%',
    '%2',
    '%25',
    '%2541',
    '%2e',
    '%2F',
    '%3F',
    '%26',
    '%3D',
    '%23',
    '%E9',
    '%00',
    '%7F',
    '\\',
    '^',
    '|',
    '"',
    "'",
    '{',
    ';',
    '\t',
  ),
  oneOf('é', 'É', 'ß', 'İ', '日本', '😀', '\u2028', 'http://', '?', '=', '&', 'page.aspx'),
  joined(oneOf('(S(', '(A('), id(24), fc.constant('))')),
);
const oddHost = fc.oneof(
  joined(
    oneOf('WWW.', 'www.www.', '.', 'www', '%77ww.', 'bücher.', 'straße.', 'xn--bcher-kva.', '😀.', 'a..'),
    host,
    oneOf('', '.'),
  ),
  oneOf(
    '192.0.2.1',
    '192.0.2.010',
    '3221225985',
    '0xc0000201',
    '192.0.513',
    '[2001:db8::1]',
    '[2001:DB8:0::1]',
    'www2.test',
    'localhost',
    '',
  ),
);

/** URLs on which canonicalizers disagree: odd schemes, hosts, ports, escapes, dots, slashes, blanks and Unicode. */
export function messyUrls(): fc.Arbitrary<string> {
  const scheme = rarely(
    oneOf('HTTP://', 'ftp://', '', '//', 'http:/', 'http:///', 'http://https://', ' http://', 'dns:', 'urn:x:'),
    oneOf('http://', 'https://'),
  );
  const pieces = repeated(oddText, '', 1, 3);
  return joined(
    scheme,
    rarely(oneOf('user@', 'user:secret@', 'a@b@')),
    rarely(oddHost, host),
    rarely(oneOf(':', ':80', ':080', ':0', ':8080', ':65536', ':x')),
    repeated(joined(fc.constant('/'), pieces), '', 0, 4),
    fc.oneof(
      fc.constant(''),
      joined(fc.constant('?'), repeated(fc.oneof(argument, pieces, oneOf('cfid=1', 'cftoken=2')), '&', 0, 4)),
    ),
    rarely(joined(fc.constant('#'), pieces)),
  );
}
