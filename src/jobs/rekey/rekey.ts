import type { IndexLine, LineOrigin } from '../../cdx/line.js';
import { encodeUtf8, type ByteString } from '../../core/byte-string.js';
import { checkOptions } from '../../core/options.js';
import type { IndexInput } from '../../formats/capture-input.js';
import type { Destination } from '../../node/output/destination.js';
import type { Task } from '../../node/threads/task.js';
import type { Dialect, DialectName } from '../../url/dialects.js';
import { resolveDialect, type SurtOptions } from '../../url/keys.js';
import { spellings } from '../../url/spellings.js';
import { surt } from '../../url/surt.js';
import { convertLines, type Conversion, type Converted, type LineRewrite } from '../merge/convert.js';
import { rewrite, type Converter, type MergeOptions, type MergeSummary } from '../merge/merge.js';
import { REKEY_OPTIONS } from '../option-tables.js';
import { mendBlankKey } from './blank-keys.js';
import { LineKey } from './line-keys.js';

/** Options of {@link rekeyIndexes}. */
export interface RekeyOptions extends Omit<MergeOptions, 'rules' | 'user'> {
  readonly dialect: DialectName | Dialect;
}

/** What became of the keys. */
export interface RekeySummary extends MergeSummary {
  readonly lines: number;
  readonly changedKeys: number;
  /** Keys that no dialect gives for their line's URL. They are kept as they are. */
  readonly unexplainedKeys: number;
}

type KeyCounts = Record<Exclude<keyof RekeySummary, keyof MergeSummary>, number>;

/** Matches from the end of a CDXJ key to the start of the URL, if that is the first field. */
const UP_TO_URL = / \d{14} \{"url": ?"/y;
const NEEDS_DECODING = /[^#-[\]-~]/;

/** Gives the lines of one chunk their new keys, and counts what it does. */
class Rekeyer implements LineRewrite {
  readonly counts: KeyCounts = { lines: 0, changedKeys: 0, unexplainedKeys: 0 };
  /** The spelling that explained the last key is at the front, so it is tried first. */
  readonly #likeliest = [...spellings];
  /** The last URL is remembered, since the captures of one URL mostly follow each other. */
  #last = { url: '', oldKey: '', key: '', isChanged: false };

  constructor(
    private readonly options: SurtOptions,
    /** The output's column for the key, or -1 if it has none. */
    private readonly keyColumn: number,
  ) {}

  changeUnparsed(text: ByteString): ByteString | undefined {
    const keyEnd = text.indexOf(' ');
    UP_TO_URL.lastIndex = keyEnd;
    if (keyEnd < 1 || !UP_TO_URL.test(text) || text[text.length - 1] !== '}') return undefined;
    const oldKey = text.slice(0, keyEnd);
    const url = text.slice(UP_TO_URL.lastIndex, text.indexOf('"', UP_TO_URL.lastIndex));
    if (url !== this.#last.url || oldKey !== this.#last.oldKey) {
      if (url === '' || NEEDS_DECODING.test(url)) return undefined;
      const key = encodeUtf8(surt(url, { dialect: this.options.dialect }));
      if (key !== oldKey && encodeUtf8(this.#likeliest[0].keyOf(url)) !== oldKey) return undefined;
      this.#last = { url, oldKey, key, isChanged: key !== oldKey };
    }
    this.counts.lines++;
    if (!this.#last.isChanged) return text;
    this.counts.changedKeys++;
    return this.#last.key + text.slice(oldKey.length);
  }

  change(line: IndexLine, text: ByteString): ByteString {
    this.counts.lines++;
    const old = new LineKey(line);
    const keyOfUrl = old.hasRequest ? undefined : surt(old.url, { dialect: this.options.dialect });
    if (keyOfUrl === old.key || (old.url === '' && old.key === '-')) return text;
    const keyedUrl = this.#explain(old);
    if (keyedUrl === undefined) {
      this.counts.unexplainedKeys++;
      return text;
    }
    const key = keyOfUrl ?? surt(keyedUrl, { dialect: this.options.dialect });
    if (key === old.key) return text;
    this.counts.changedKeys++;
    if (this.keyColumn === -1) return text;
    if (this.keyColumn === 0) return encodeUtf8(key) + text.slice(text.indexOf(' '));
    return text.split(' ').with(this.keyColumn, encodeUtf8(key)).join(' ');
  }

  mend(text: ByteString, origin: LineOrigin): IndexLine | undefined {
    const line = mendBlankKey(text, origin, this.options);
    if (line) this.counts.changedKeys++;
    return line;
  }

  /** The URL from which some spelling makes the old key. */
  #explain(old: LineKey): string | undefined {
    if (old.url === '') return undefined;
    const likeliest = this.#likeliest;
    for (let at = 0; at < likeliest.length; at++) {
      const url = old.keyedUrl(likeliest[at]);
      if (url === undefined) continue;
      if (at > 0) likeliest.unshift(...likeliest.splice(at, 1));
      return url;
    }
    return undefined;
  }
}

export const rekeyTask: Task<Conversion & SurtOptions, Converted & { counts: KeyCounts }> = {
  name: 'rekey',
  run(chunk) {
    const rekeyer = new Rekeyer({ dialect: resolveDialect(chunk) }, chunk.legend?.indexOf('urlkey') ?? 0);
    const converted = convertLines({ ...chunk, mend: (text, origin) => rekeyer.mend(text, origin) }, rekeyer);
    return { ...converted, counts: rekeyer.counts };
  },
};

/**
 * Rewrites the keys of indexes into another dialect, from their URL column alone, and sorts the result. No line is
 * lost, other fields keep their bytes, and the keys of POST requests keep their request part.
 */
export async function rekeyIndexes(
  inputs: IndexInput | readonly IndexInput[],
  destination: Destination,
  options: RekeyOptions,
): Promise<RekeySummary> {
  checkOptions(options, REKEY_OPTIONS);
  resolveDialect(options);
  const total: KeyCounts = { lines: 0, changedKeys: 0, unexplainedKeys: 0 };
  const convert: Converter = async (chunk, pool) => {
    const { counts, ...converted } = await pool.run(rekeyTask, { ...chunk, dialect: options.dialect });
    for (const name of Object.keys(total) as (keyof KeyCounts)[]) total[name] += counts[name];
    return converted;
  };
  const summary = await rewrite(inputs, destination, options, convert);
  return { ...summary, ...total };
}
