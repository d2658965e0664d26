// The peer of --containing: `node containing-loop.js ARCHIVE TEXT` prints the URL of each page that holds a word or
// phrase. It reads UTF-8 only and keeps no snippet, so it does less than we do.
import { createReadStream } from 'node:fs';
import { Parser } from 'htmlparser2';
import { WARCParser } from 'warcio';

const UNSEEN = new Set(['script', 'style', 'template']);
const BLOCKS =
  /^(?:title|p|div|h[1-6]|li|[uod]l|d[td]|pre|blockquote|section|nav|aside|form|table|tr|caption|figure|hr)$/;
const SPACED = /^(?:br|td|th|img|input|button)$/;

const [path, words] = process.argv.slice(2);
const letter = '[\\p{L}\\p{Nd}]';
const pattern = new RegExp(`(?<!${letter})${words.split(' ').join('\\s+')}(?!${letter})`, 'iu');

function textOf(html) {
  let text = '';
  let unseen = 0;
  function passTag(name, step) {
    if (UNSEEN.has(name)) unseen += step;
    else if (BLOCKS.test(name)) text += '\0';
    else if (SPACED.test(name)) text += ' ';
  }
  new Parser({
    onopentagname: (name) => passTag(name, 1),
    onclosetag: (name) => passTag(name, -1),
    ontext(piece) {
      if (unseen === 0) text += piece;
    },
  }).end(html);
  return text;
}

for await (const record of new WARCParser(createReadStream(path))) {
  if (record.warcType !== 'response' || Number(record.httpHeaders?.statusCode) !== 200) continue;
  if (!record.httpHeaders.headers.get('content-type')?.startsWith('text/html')) continue;
  if (pattern.test(textOf(await record.contentText()))) console.log(record.warcTargetURI);
}
