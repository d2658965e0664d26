import type { Legend } from '../cdx/legend.js';
import { LF } from '../cdx/line.js';
import type { ByteString } from '../core/byte-string.js';

const CR = 0x0d;
const BLANK = 0x20;
const QUOTE = 0x22;
const SLASH = 0x2f;
const SMALL_U = 0x75;
const BRACE = 0x7b;
/** A quote and a closing brace. */
const OBJECT_END = 0x227d;
const MAX_FIELDS = 64;
/** Matches an object of strings without escapes, whose names are plain. */
const OBJECT_OF_TEXTS = /^ \{"[\w.:-]+": ?"[^"\\]*"(?:, ?"[\w.:-]+": ?"[^"\\]*")*\}$/;

/** Finds the first byte below a limit, which `limits` repeats in all four bytes. It is twice as fast as a regex. */
function firstBelow(view: DataView, at: number, limits: number): number {
  for (; ; at += 4) {
    const word = view.getInt32(at, true);
    const found = (word - limits) & ~word & 0x80808080;
    if (found !== 0) return at + ((31 - Math.clz32(found & -found)) >> 3);
  }
}

/** Where a key or a column ends: at a blank or a control character. */
export const wordEnd = (view: DataView, at: number): number => firstBelow(view, at, 0x21212121);

/** Where a JSON string without escaped quotes ends: at a quote or a control character. */
function stringEnd(view: DataView, at: number): number {
  for (; ; at++) {
    at = firstBelow(view, at, 0x23232323);
    const byte = view.getUint8(at);
    if (byte === QUOTE || byte < BLANK) return at;
  }
}

const isHexDigit = (byte: number): boolean =>
  (byte >= 0x30 && byte <= 0x39) || ((byte | 0x20) >= 0x61 && (byte | 0x20) <= 0x66);

/** The length of the JSON escape at `at` if it is `\/` or `\uXXXX`, the usual ones in URLs, and otherwise 0. */
export function plainEscapeLength(bytes: Uint8Array, at: number): number {
  if (bytes[at + 1] === SLASH) return 2;
  if (bytes[at + 1] !== SMALL_U) return 0;
  for (let i = 2; i < 6; i++) if (!isHexDigit(bytes[at + i])) return 0;
  return 6;
}

/**
 * The field names of a line, and the fixed text between their values. An index has few layouts, and a line that fits
 * one is checked and split in one pass. The input must end in a line feed, followed by at least 16 readable bytes.
 */
export class LineLayout {
  /** Where each value of the line that was last matched starts and ends. */
  readonly bounds: Int32Array;
  /**
   * A joint is the fixed text before a value. Joints are stored as doubles, to compare eight bytes at once; a joint's
   * last word may overlap the previous one.
   */
  readonly #words: Float64Array;
  readonly #jointLengths: Int32Array;

  /** For CDXJ, `joints` holds the text before each value, of at least 8 bytes each. For classic CDX it is empty. */
  private constructor(
    readonly names: readonly string[],
    joints: readonly string[],
    readonly isCdxj: boolean,
  ) {
    this.bounds = new Int32Array(2 * names.length);
    this.#jointLengths = Int32Array.from(joints, (joint) => joint.length);
    const pieces = joints.flatMap((joint) => [...(joint.slice(0, -1).match(/.{8}/g) ?? []), joint.slice(-8)]);
    // Eight ASCII bytes never form a NaN, so equal doubles mean equal bytes.
    this.#words = Float64Array.from(pieces, (piece) => Buffer.from(piece, 'latin1').readDoubleLE());
  }

  static #of(names: readonly string[], joints: readonly string[], isCdxj: boolean): LineLayout | undefined {
    const distinct = new Set([...names, 'urlkey', 'timestamp']).size - 2;
    return distinct === names.length && distinct > 0 && distinct <= MAX_FIELDS
      ? new LineLayout(names, joints, isCdxj)
      : undefined;
  }

  /** The layout of what follows the timestamp of a CDXJ line, if it has one. */
  static ofObject(text: ByteString): LineLayout | undefined {
    if (!OBJECT_OF_TEXTS.test(text)) return undefined;
    // Splitting at quotes gives, in turn: punctuation, a name, a colon, a value.
    const words = text.split('"');
    const names = words.filter((_, i) => i % 4 === 1);
    const joints = names.map((name, i) => `${i > 0 ? '"' : ''}${words[4 * i]}"${name}"${words[4 * i + 2]}"`);
    return joints.every((joint) => joint.length >= 8) ? LineLayout.#of(names, joints, true) : undefined;
  }

  static ofLegend(legend: Legend): LineLayout | undefined {
    const names = legend.slice(2);
    return LineLayout.#of(names, [], false);
  }

  /** Matches from the end of a timestamp on. Returns where the line's text ends, or -1. */
  match(view: DataView, at: number): number {
    const end = this.isCdxj ? this.#matchObject(view, at) : this.#matchColumns(view, at);
    if (end === -1) return -1;
    const byte = view.getUint8(end);
    return byte === LF || (byte === CR && view.getUint8(end + 1) === LF) ? end : -1;
  }

  #matchObject(view: DataView, at: number): number {
    const { bounds } = this;
    const words = this.#words;
    const lengths = this.#jointLengths;
    for (let field = 0, word = 0; field < lengths.length; field++) {
      const start = at + lengths[field];
      for (; at < start - 8; at += 8) if (view.getFloat64(at, true) !== words[word++]) return -1;
      if (view.getFloat64(start - 8, true) !== words[word++]) return -1;
      at = stringEnd(view, start);
      bounds[2 * field] = start;
      bounds[2 * field + 1] = at;
    }
    return view.getUint16(at) === OBJECT_END ? at + 2 : -1;
  }

  #matchColumns(view: DataView, at: number): number {
    const { bounds } = this;
    if (view.getUint8(at + 1) === BRACE) return -1;
    for (let bound = 0; bound < bounds.length; bound += 2) {
      if (view.getUint8(at) !== BLANK) return -1;
      bounds[bound] = at + 1;
      at = wordEnd(view, at + 1);
      if (at === bounds[bound]) return -1;
      bounds[bound + 1] = at;
    }
    return at;
  }
}
