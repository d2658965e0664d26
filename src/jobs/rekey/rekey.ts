import { encodeUtf8 } from '../../core/byte-string.js';
import type { IndexInput } from '../../formats/index-reader.js';
import type { Destination } from '../../node/output/destination.js';
import type { Task } from '../../node/threads/task.js';
import type { Dialect, DialectName } from '../../url/dialects.js';
import { spellings } from '../../url/spellings.js';
import { resolveDialect, surt, type SurtOptions } from '../../url/surt.js';
import { convertLines, type Conversion, type Converted, type LineRewrite } from '../merge/convert.js';
import { rewrite, type Converter, type MergeOptions, type MergeSummary } from '../merge/merge.js';
import { LineKey } from './line-keys.js';

/** Options of {@link rekeyIndexes}. */
export interface RekeyOptions extends MergeOptions {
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

/** What follows the key, if the first field is the URL. */
const UP_TO_URL = / \d{14} \{"url": ?"/y;
const NEEDS_DECODING = /[^#-[\]-~]/;

export const rekeyTask: Task<Conversion & SurtOptions, Converted & { counts: KeyCounts }> = {
  name: 'rekey',
  run(chunk) {
    const options = { dialect: resolveDialect(chunk) };
    const counts = { lines: 0, changedKeys: 0, unexplainedKeys: 0 };
    const keyColumn = chunk.legend?.indexOf('urlkey') ?? 0;
    // The spelling that explained the last key is tried first.
    const likeliest = [...spellings];
    // A URL's captures mostly follow each other.
    let last = { url: '', oldKey: '', key: '', isChanged: false };
    const changeUnparsed: LineRewrite['changeUnparsed'] = (text) => {
      const keyEnd = (UP_TO_URL.lastIndex = text.indexOf(' '));
      if (keyEnd < 1 || !UP_TO_URL.test(text) || text[text.length - 1] !== '}') return undefined;
      const oldKey = text.slice(0, keyEnd);
      const url = text.slice(UP_TO_URL.lastIndex, text.indexOf('"', UP_TO_URL.lastIndex));
      if (url !== last.url || oldKey !== last.oldKey) {
        if (url === '' || NEEDS_DECODING.test(url)) return undefined;
        const key = encodeUtf8(surt(url, options));
        if (key !== oldKey && encodeUtf8(likeliest[0].keyOf(url)) !== oldKey) return undefined;
        last = { url, oldKey, key, isChanged: key !== oldKey };
      }
      counts.lines++;
      if (!last.isChanged) return text;
      counts.changedKeys++;
      return last.key + text.slice(oldKey.length);
    };
    const change: LineRewrite['change'] = (line, text) => {
      counts.lines++;
      const old = new LineKey(line);
      let key = old.hasRequest ? undefined : surt(old.url, options);
      if (key === old.key || (old.url === '' && old.key === '-')) return text;
      let url: string | undefined;
      const at = old.url === '' ? -1 : likeliest.findIndex((spelling) => (url = old.keyedUrl(spelling)) !== undefined);
      if (at === -1) counts.unexplainedKeys++;
      if (at > 0) likeliest.unshift(...likeliest.splice(at, 1));
      if (at === -1 || (key ??= surt(url!, options)) === old.key) return text;
      counts.changedKeys++;
      if (keyColumn === 0) return encodeUtf8(key) + text.slice(text.indexOf(' '));
      return keyColumn === -1 ? text : text.split(' ').with(keyColumn, encodeUtf8(key)).join(' ');
    };
    return { ...convertLines(chunk, { change, changeUnparsed }), counts };
  },
};

/**
 * Rewrites the keys of indexes into another dialect, from their URL column alone, and sorts the result. No line is lost,
 * other fields keep their bytes, and the keys of POST requests keep their request part.
 */
export async function rekeyIndexes(
  inputs: IndexInput | readonly IndexInput[],
  destination: Destination,
  options: RekeyOptions,
): Promise<RekeySummary> {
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
