// A crawler writes the same WARC headers in the same order, record after record. Each such layout is compiled into one
// regular expression, which checks a whole head and picks its fields in a single native pass.
import type { ByteString } from '../../core/byte-string.js';

/** The headers whose values are picked, and what a regular value looks like. */
const PICKED = {
  'content-length': '\\d{1,15}',
  'warc-target-uri': '[^\\0- ]+',
  'warc-date': '[!-~]+',
  'warc-payload-digest': '[!-~]+',
  'content-type': '[!-~](?:[ -~]*[!-~])?',
};
type PickedName = keyof typeof PICKED;

const ANY_VALUE = '[^\\0-\\x1f]*';
/** Rejects a value that ends in a version line, which means that the headers were cut and the next record follows. */
const NO_VERSION_LINE = '(?<!WARC/\\d+\\.\\d+ *)';
const REGULAR_HEAD = /WARC\/1\.[01]\r\n((?:[\w-]+:[^\0-\x1f]*\r\n){1,40})\r\n/y;
const TYPE_LINE = /^warc-type: (response|request|revisit|resource|metadata|conversion)$/i;
/** An archive with more layouts than this would spend more on compiling them than they save. */
const MAX_LAYOUTS = 48;

/** One order of WARC headers, for records of one type. */
export class HeadLayout {
  readonly #pattern: RegExp;
  /** The number of each picked header's group in the pattern. */
  readonly #groups: Partial<Record<PickedName, number>> = {};
  readonly lengthGroup: number;
  /** The numbers of the optional headers' groups. Each is -1 if the layout lacks that header. */
  readonly urlGroup: number;
  readonly dateGroup: number;
  readonly digestGroup: number;
  readonly contentTypeGroup: number;
  /** The layout of the record that last followed one of this layout, which is the first to try. */
  successor: HeadLayout = this;

  constructor(
    readonly type: string,
    lines: readonly string[],
  ) {
    const typeLine = lines.findIndex((line) => /^warc-type:/i.test(line));
    const patterns = lines.map((line, i) => {
      if (i === typeLine) return line;
      return this.#patternOf(line.slice(0, line.indexOf(':'))) + (i < typeLine ? NO_VERSION_LINE : '');
    });
    this.#pattern = new RegExp(`WARC/1\\.[01]\\r\\n${patterns.join('\\r\\n')}\\r\\n\\r\\n`, 'y');
    this.lengthGroup = this.#groups['content-length']!;
    this.urlGroup = this.#groups['warc-target-uri'] ?? -1;
    this.dateGroup = this.#groups['warc-date'] ?? -1;
    this.digestGroup = this.#groups['warc-payload-digest'] ?? -1;
    this.contentTypeGroup = this.#groups['content-type'] ?? -1;
  }

  /** The pattern for one header line. If a header is repeated, only its first value is captured. */
  #patternOf(name: string): string {
    const picked = name.toLowerCase() as PickedName;
    if (!Object.hasOwn(PICKED, picked) || picked in this.#groups) return `${name}:${ANY_VALUE}`;
    this.#groups[picked] = Object.keys(this.#groups).length + 1;
    return `${name}: (${PICKED[picked]})`;
  }

  match(text: ByteString): RegExpExecArray | null {
    this.#pattern.lastIndex = 0;
    return this.#pattern.exec(text);
  }
}

/** Layouts by WARC-Type and header names. All archives share them, so that small ones need not compile them again. */
const known = new Map<string, HeadLayout>();

/** The layout of the head that a text starts with, or `undefined` if it is not regular. */
export function layoutOf(text: ByteString): HeadLayout | undefined {
  REGULAR_HEAD.lastIndex = 0;
  const lines = REGULAR_HEAD.exec(text)?.[1].slice(0, -2).split('\r\n') ?? [];
  const typeLines = lines.filter((line) => /^warc-type:/i.test(line));
  // A second WARC-Type belongs to the next record, and means that these headers were cut short.
  if (typeLines.length !== 1) return undefined;
  const [typeLine] = typeLines;
  const type = TYPE_LINE.exec(typeLine)?.[1].toLowerCase();
  const names = lines.map((line) => line.slice(0, line.indexOf(':'))).join();
  if (!type || !/(?:^|,)content-length(?:,|$)/i.test(names) || /warc-segment/i.test(names)) return undefined;
  const key = `${typeLine},${names}`;
  if (!known.has(key) && known.size < MAX_LAYOUTS) known.set(key, new HeadLayout(type, lines));
  return known.get(key);
}

/** The layouts that this thread has compiled so far. */
export const knownLayouts = (): Iterable<HeadLayout> => known.values();
