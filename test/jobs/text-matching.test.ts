import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { TextMatcher } from '../../src/jobs/text/matcher.js';
import { runs } from '../support/files.js';

const find = (search, html, type = 'text/html') => new TextMatcher(search).inPayload(Buffer.from(html), type, true);

describe('matching', () => {
  test.each([
    ['ice', '<p>Thin ICE.</p>'],
    ['ice', '<title>On ice</title>'],
    ['ice', '<title>On ice'],
    ['ice', '<b>I</b>c<!-- > -->e'],
    ['ice', '&#105;&#x63;&#101'],
    ['ice', 'thin&nbspice'],
    ['iceberg', 'ice&shy;berg'],
    ['iceberg', 'ice<wbr>berg'],
    ['level sea', '<p>sea</p><p>level</p>'],
    ['"sea level"', 'sea \r\n <a href="x"><em>level</em></a>'],
    ['“sea  level”', 'sea&nbsp;level'],
    ['"sea level"', 'sea<br>level'],
    ['"sea level" rise', '<h1>Rise</h1> of the sea level'],
    ['café', 'CAFE\u0301'],
    ['cafe\u0301', 'Caf&eacute;'],
    ['straße', 'STRASSE'],
    ['strasse', 'Straße'],
    ['οδος', 'ΟΔΟΣ.Α'],
    ['istanbul', 'İstanbul'],
    ['office', 'oﬃce'],
    ['abc', 'ＡＢＣ'],
    ["don't", 'don&rsquo;t'],
    ['java', 'Java™ runs'],
    ['c++', 'in C++17'],
    ['東京', '私は東京都に住む'],
    ['東京都', '東京\n都'],
    ['tokyo', '私はTokyoに住む'],
    ['ภาษา', 'เรียนภาษาไทย'],
    ['서울', '서울에서'],
  ])('%s is in %s', (search, html) => {
    expect(find(search, html)).toBeDefined();
  });

  test.each([
    ['ice', 'nice, iced, ice9, éice'],
    ['ice', '<b>n</b>ice'],
    ['ice', '<script>ice</script><style>ice{}</style><!-- ice --><img alt="ice"><template>ice</template>'],
    ['iceberg', '<p>ice</p><p>berg</p>'],
    ['ice fire', 'ice'],
    ['"sea level"', 'level sea, sea, level, sea levels'],
    ['"sea level"', '<h1>Sea</h1><p>Level</p>'],
    ['"sea level"', '<title>Sea</title>Level'],
    ['cafe', 'cafe\u0301'],
    ['a.c', 'abc'],
    ['scr', 'cut <scr'],
    ['amp', 'a &amp; b'],
    ['мир', 'мирный'],
    ['कम', 'कमी'],
  ])('%s is not in %s', (search, html) => {
    expect(find(search, html)).toBeUndefined();
  });

  test('reads a page in its charset', () => {
    const koi8 = Buffer.from([0xed, 0xc9, 0xd2]);
    expect(find('мир', koi8, 'text/html; charset=koi8-r').match).toBe('Мир');
    expect(find('日本', Buffer.from('<meta charset=shift_jis>\x93\xfa\x96\x7b', 'latin1')).match).toBe('日本');
    expect(find('ice', Buffer.from('\ufeff<p>ice', 'utf16le')).match).toBe('ice');
    expect(find('café', Buffer.from('caf\xe9', 'latin1')).match).toBe('café');
  });

  test.each(['', ' "" ', '"sea level', 'a'.repeat(1001)])('refuses the text %#', (search) => {
    expect(() => new TextMatcher(search)).toThrow(/the text to search for/);
  });

  test('a snippet is the text as written, from one block and without control characters', () => {
    const html = '<p>Before</p><p>Große\u00ad e\u0301\x1b[2J\n Eis<b>berge</b> \u202eschwimmen</p><p>After</p>';
    const snippet = { before: 'Große\u00ad e\u0301 [2J ', match: 'Eisberge', after: ' schwimmen' };
    expect(find('eisberge', html)).toEqual(snippet);
    const { before, after } = find('ice', `${'word '.repeat(500)}ice${' word'.repeat(500)}`);
    expect(before).toMatch(/^…(?:word ){10,12}$/);
    expect(after).toMatch(/^(?: word){10,12}…$/);
  });

  test('terms are found however far apart they are', () => {
    expect(find('last first', `first${'<p>filler'.repeat(5000)}<p>last`).match).toBe('last');
  });
});

test('the prefilter rules out no page that the parser would accept', () => {
  const markup = ['<b>', '</b>', '<i a=">">', '<!-- x -->', '<script>x</script>', '</>', '<svg><desc>x</svg>', '<?x>'];
  const unseen = ['\u00ad', '&shy;', '&shy', '&#173', '\u200b', '\u0307', '\u0301'];
  const noise = fc.constantFrom(...markup, ...unseen, '<p>', '<title>', '<', '>', '&', '&amp', '&#32', ' ', 'x', 'é');
  const spellingsOf = (character) => {
    if (character === ' ') return [' ', '\n ', '&nbsp;', '\u00a0', '<br>', '<td>', '&#32;', '\u3000'];
    const code = character.codePointAt(0);
    const others =
      {
        s: ['ſ'],
        k: ['\u212a'],
        i: ['İ', 'ı'],
        é: ['e\u0301', '&eacute;'],
        й: ['и\u0306', 'И<b>\u0306'],
        서: ['\u1109\u1165'],
      }[character] ?? [];
    const wide = code < 0x7f ? [String.fromCodePoint(code + 0xfee0)] : [];
    return [character.toUpperCase(), `&#${code};`, `&#${code}`, ...wide, ...others];
  };
  const often = (usual, rare) => fc.oneof({ arbitrary: fc.constant(usual), weight: 6 }, { arbitrary: rare, weight: 1 });
  const written = (character) =>
    fc.tuple(often('', noise), often(character, fc.constantFrom(...spellingsOf(character))));
  const cases = fc
    .constantFrom('ski', 'kiss', 'skié', 'éski', 'is k2', 'ski é', "ki's", 'si東', 'йс', '서')
    .chain((text) => fc.tuple(fc.constant(text), fc.tuple(...Array.from(text, written), often('', noise))));
  const matchers = new Map();
  let matches = 0;
  fc.assert(
    fc.property(cases, ([text, parts]) => {
      if (!matchers.has(text)) matchers.set(text, new TextMatcher(`"${text}"`));
      const html = parts.flat().join('');
      const parsed = matchers.get(text).inHtml(Buffer.from(html).toString('latin1'));
      expect(matchers.get(text).inPayload(Buffer.from(html), 'text/html; charset=utf-8', true)).toEqual(parsed);
      if (parsed) matches++;
    }),
    runs(5000),
  );
  expect(matches).toBeGreaterThan(runs(5000).numRuns / 4);
});
