import { Tokenizer, type TokenizerCallbacks } from 'htmlparser2';

/** Where an attribute's value is written in the source, without its quotes. */
export interface ValueSpan {
  readonly start: number;
  end: number;
}

export interface Tag {
  /** In lower case, as are the names of attributes. */
  readonly name: string;
  /** The first attribute of each name, if it has a value. */
  readonly values: ReadonlyMap<string, ValueSpan>;
}

export interface TagHandler {
  readonly onOpen: (tag: Tag) => void;
  readonly onClose?: (name: string) => void;
  /** Called with the content of each `<style>`. */
  readonly onStyle?: (css: string) => void;
}

const ignore = (): void => undefined;

/** Reports the tags of a page in order. It keeps no stack of elements, so deep nesting costs nothing. */
export function readTags(html: string, { onOpen, onClose, onStyle }: TagHandler): void {
  let tag = { name: '', values: new Map<string, ValueSpan>() };
  let attribute = '';
  let value: ValueSpan | undefined;
  let isInStyle = false;
  const nameAt = (start: number, end: number): string => html.slice(start, end).toLowerCase();
  function open(): void {
    isInStyle = tag.name === 'style';
    onOpen(tag);
  }
  const callbacks: TokenizerCallbacks = {
    onopentagname(start, end) {
      tag = { name: nameAt(start, end), values: new Map() };
    },
    onattribname(start, end) {
      attribute = nameAt(start, end);
      value = undefined;
    },
    onattribdata(start, end) {
      value ??= { start, end };
      value.end = end;
    },
    onattribend() {
      if (value && !tag.values.has(attribute)) tag.values.set(attribute, value);
    },
    onopentagend: open,
    onselfclosingtag: open,
    onclosetag(start, end) {
      isInStyle = false;
      onClose?.(nameAt(start, end));
    },
    ontext(start, end) {
      if (isInStyle) onStyle?.(html.slice(start, end));
    },
    onattribentity: ignore,
    oncdata: ignore,
    oncomment: ignore,
    ondeclaration: ignore,
    onend: ignore,
    onprocessinginstruction: ignore,
    ontextentity: ignore,
  };
  // Without `recognizeSelfClosing`, the `<title/>` of an inline SVG would hide the rest of the page.
  const tokenizer = new Tokenizer({ decodeEntities: false, recognizeSelfClosing: true }, callbacks);
  tokenizer.write(html);
  tokenizer.end();
}
