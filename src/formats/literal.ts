/** Matches printable ASCII that JSON does not escape, except a lone dash, which means no value in classic CDX. */
const PLAIN_TEXT = /^(?!-$)[ !#-[\]-~]+$/;

/** A text that is looked for in the stored bytes of a field. */
export class Literal {
  readonly #bytes: Uint8Array;

  private constructor(
    readonly field: string,
    text: string,
    private readonly isWhole: boolean,
  ) {
    this.#bytes = Uint8Array.from(text, (character) => character.charCodeAt(0));
  }

  /**
   * Returns `undefined` for text that could be stored in another spelling. With `isWhole`, it must match the whole
   * field.
   */
  static of(field: string, text: string, isWhole: boolean): Literal | undefined {
    return PLAIN_TEXT.test(text) ? new Literal(field, text, isWhole) : undefined;
  }

  isIn(bytes: Uint8Array, start: number, end: number): boolean {
    const wanted = this.#bytes;
    const lastStart = end - wanted.length;
    if (this.isWhole && lastStart !== start) return false;
    for (let at = start; at <= lastStart; at++) {
      let length = 0;
      while (length < wanted.length && bytes[at + length] === wanted[length]) length++;
      if (length === wanted.length) return true;
    }
    return false;
  }
}
