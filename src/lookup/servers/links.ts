// The link format of RFC 6690, which TimeMaps and the Link header use.
const LINK = /[\s,]*<([^>]*)>((?:\s*;\s*[\w*-]+(?:\s*=\s*(?:"[^"]*"|[^\s;,"]+))?)*)\s*(?:,[\s,]*|$)/gy;
const ATTRIBUTE = /([\w*-]+)\s*=\s*(?:"([^"]*)"|([^\s;,"]+))/g;

export interface WebLink {
  readonly target: string;
  readonly relations: readonly string[];
  readonly attributes: ReadonlyMap<string, string>;
}

/** Returns the links of a text, or `undefined` if it holds anything else. */
export function parseLinks(text: string): WebLink[] | undefined {
  const links: WebLink[] = [];
  let end = 0;
  for (const [whole, target, rest] of text.matchAll(LINK)) {
    const pairs = Array.from(rest.matchAll(ATTRIBUTE), ([, name, quoted, bare]): [string, string] => [
      name.toLowerCase(),
      quoted ?? bare,
    ]);
    const attributes = new Map(pairs);
    links.push({ target, relations: (attributes.get('rel') ?? '').toLowerCase().split(/\s+/), attributes });
    end += whole.length;
  }
  return text.slice(end).trim() === '' ? links : undefined;
}
