// Maps each URL to a path in the output folder. No path escapes the folder, and no two collide on any file system.
import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { decodeUtf8, encodeUtf8, isUtf8 } from '../../core/byte-string.js';
import { decodeOnce } from '../../url/percent.js';

/** The longest name, in bytes. File systems allow 255, and a timestamp, a hash and an extension may still be added. */
const MAX_NAME = 150;
/** Once a path has more bytes than this, deeper folders are left out, since macOS allows only 1,024. */
const MAX_FOLDERS = 500;
const URL_PARTS = /^(?:([a-z][a-z\d+.-]*):)?(?:\/\/(?:[^/?#]*@)?([^/?#]*))?([^?#]*)(?:\?([^#]*))?/is;
/** Matches characters that some file system forbids, and those that would hide or reorder the rest of a name. */
const UNSAFE = /[<>:"/\\|?*~\p{C}\p{Zl}\p{Zp}]/gu;
const DEVICE_NAME = /^(?:con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]) *(?:\.|$)/i;
const EXTENSION = /(?<=.)\.[a-z\d]{1,8}$/i;

function shortened(name: string): string {
  const start = name.slice(0, MAX_NAME);
  const { read } = new TextEncoder().encodeInto(start, new Uint8Array(MAX_NAME));
  return start.slice(0, read).toWellFormed();
}

/** Turns a part of a URL into a file name that is valid on every system. It is never hidden, `.` or `..`. */
function safeName(part: string): string {
  const bytes = decodeOnce(encodeUtf8(part));
  const name = shortened((isUtf8(bytes) ? decodeUtf8(bytes) : part).normalize().replace(UNSAFE, '_'));
  const visible = name.replace(/^[. -]|[. ]$/g, '_');
  return visible === '' || DEVICE_NAME.test(visible) ? `_${visible}` : visible;
}

const hashOf = (text: string): string => createHash('sha1').update(text).digest('hex').slice(0, 8);

/** The facts about a capture that its file name is made from. */
export interface FileOrigin {
  readonly url: string;
  readonly isHtml: boolean;
  /** Added to the name if several captures of a URL are written. */
  readonly timestamp?: string;
}

export class FileNames {
  /**
   * The paths in use. A key is the checksum of a case-folded path, and its value is the checksum of a folder's exact
   * path, or 0 for a file. Checksums keep the map small, and a collision of keys only gives a name a needless suffix.
   */
  readonly #taken = new Map<number, number>();

  /** `reserved` is a top-level file name that no URL may get. */
  constructor(reserved: string) {
    this.#claim(reserved, false);
  }

  /** Marks a path as used. Returns false if it is in use already, other than by this same folder. */
  #claim(path: string, isFolder: boolean): boolean {
    const key = crc32(path.normalize('NFKC').toUpperCase().toLowerCase()) | 0;
    // A folder is known by the hash of its exact spelling, made odd so that it differs from the 0 of a file.
    const owner = isFolder ? crc32(path) | 1 : 0;
    const present = this.#taken.get(key);
    if (present === undefined) this.#taken.set(key, owner);
    return present === undefined || (isFolder && present === owner);
  }

  /** Claims `stem + extension` or, if that is in use, the same with a hash of `identity` before the extension. */
  #freePath(stem: string, extension: string, identity: string, isFolder: boolean): string {
    let path = stem + extension;
    for (let attempt = 0; !this.#claim(path, isFolder); attempt++) {
      const salt = isFolder ? attempt : this.#taken.size + attempt;
      path = `${stem}~${hashOf(attempt === 0 ? identity : `${salt} ${identity}`)}${extension}`;
    }
    return path;
  }

  /** A new path, with slashes: the host, the URL's folders, and its last part with any query after an `@`. */
  pathFor({ url, isHtml, timestamp }: FileOrigin): string {
    const [, scheme, host, path, query] = URL_PARTS.exec(url)! as (string | undefined)[];
    const segments = path!.replace(/^\//, '').split('/');
    const last = segments.pop()! || 'index';
    let folder = '';
    for (const part of [host?.toLowerCase() || (scheme ?? ''), ...segments]) {
      if (Buffer.byteLength(folder) > MAX_FOLDERS) break;
      const name = folder + safeName(part);
      folder = `${this.#freePath(name, '', name, true)}/`;
    }
    const own = EXTENSION.exec(last)?.[0] ?? '';
    // A browser opens a file as a page only if it has an HTML extension.
    const gainsExtension = isHtml && !/^\.x?html?$/i.test(own);
    const base = gainsExtension ? last : last.slice(0, last.length - own.length);
    const stem =
      safeName(query === undefined ? base : `${base}@${query}`) + (timestamp ? `~${safeName(timestamp)}` : '');
    return this.#freePath(folder + stem, gainsExtension ? '.html' : own, url, false);
  }
}
