// A document is rewritten as a string of units: one character for each byte, or for each code unit in UTF-16. Units map
// back to the exact bytes, even where those are not valid text.
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import { concatBytes, NO_BYTES } from '../../core/bytes.js';
import { isAscii, toBytes } from '../../core/byte-string.js';

/** Turns the pieces of one document into units and back. A unit in the range of ASCII is always that character. */
export interface UnitCodec {
  read(bytes: Uint8Array): string;
  write(units: string): Uint8Array;
  /** The text that some units stand for. */
  textOf(units: string): string;
  /** The last bytes, if they make no whole unit. */
  readonly rest: Uint8Array;
}

/** Conversions between bytes and strings of bytes, which a platform may do faster than portable code. */
export interface ByteStrings {
  fromBytes(bytes: Uint8Array): string;
  toBytes(text: string): Uint8Array;
}

/** Added to a byte in the ASCII range that is part of a longer character. Writing keeps only each unit's low byte. */
const MASK = 0x100;
const ESCAPE = 0x1b;
const UNITS_PER_CALL = 8192;

function stringOf(units: Uint16Array): string {
  let text = '';
  for (let at = 0; at < units.length; at += UNITS_PER_CALL) {
    text += String.fromCharCode(...units.subarray(at, at + UNITS_PER_CALL));
  }
  return text;
}

/** Called with each byte in turn. Returns whether it is part of a multi-byte character. */
type Masker = (byte: number) => boolean;

function trailMasker(isLead: (byte: number) => boolean): Masker {
  let followsLead = false;
  return (byte) => {
    const isTrail = followsLead && byte >= 0x40;
    followsLead = !isTrail && isLead(byte);
    return isTrail;
  };
}

/** In ISO-2022-JP, `ESC ( B` and `ESC ( J` return to ASCII, and the other escapes leave it. */
function shiftMasker(): Masker {
  let escape = '';
  let isShifted = false;
  return (byte) => {
    if (byte !== ESCAPE && escape === '') return isShifted;
    escape += String.fromCharCode(byte);
    if (escape.length === 3) {
      isShifted = !escape.endsWith('(B') && !escape.endsWith('(J');
      escape = '';
    }
    return true;
  };
}

function maskerOf(encoding: string): Masker | undefined {
  if (encoding === 'iso-2022-jp') return shiftMasker();
  if (encoding === 'shift_jis')
    return trailMasker((byte) => (byte > 0x80 && byte < 0xa0) || (byte >= 0xe0 && byte < 0xfd));
  if (['gbk', 'gb18030', 'big5', 'euc-kr'].includes(encoding)) return trailMasker((byte) => byte > 0x80 && byte < 0xff);
  return undefined;
}

class Utf16Codec implements UnitCodec {
  rest = NO_BYTES;

  constructor(private readonly isLittleEndian: boolean) {}

  read(piece: Uint8Array): string {
    const bytes = concatBytes([this.rest, piece]);
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const units = new Uint16Array(bytes.length >> 1).map((_, i) => view.getUint16(2 * i, this.isLittleEndian));
    this.rest = new Uint8Array(bytes.subarray(2 * units.length));
    return stringOf(units);
  }

  write(units: string): Uint8Array {
    const view = new DataView(new ArrayBuffer(2 * units.length));
    for (let i = 0; i < units.length; i++) view.setUint16(2 * i, units.charCodeAt(i), this.isLittleEndian);
    return new Uint8Array(view.buffer);
  }

  textOf(units: string): string {
    return units;
  }
}

export function unitCodec(encoding: string, strings: ByteStrings): UnitCodec {
  if (encoding.startsWith('utf-16')) return new Utf16Codec(encoding === 'utf-16le');
  const isMasked = maskerOf(encoding);
  return {
    read(bytes) {
      if (!isMasked) return strings.fromBytes(bytes);
      return stringOf(new Uint16Array(bytes).map((byte) => (isMasked(byte) ? byte + MASK : byte)));
    },
    write: (units) => strings.toBytes(units),
    textOf: (units) => (isAscii(units) ? units : legacyHookDecode(toBytes(units), encoding)),
    rest: NO_BYTES,
  };
}
