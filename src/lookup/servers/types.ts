// What the core knows of servers. The code that talks to them is loaded only when one is opened.
import type { Capture } from '../../cdx/capture.js';
import type { Query } from '../query.js';
import type { Target } from '../ranges.js';
import type { Table } from '../table.js';

/** A target with the URL or pattern that it was made from, if it was made from one. */
export interface UrlTarget extends Target {
  readonly url?: string;
}

/** A lookup as it is put to a server, which takes a URL and makes its own key. */
export interface Question {
  readonly target: UrlTarget;
  readonly query: Query;
}

/** A CDX or Memento server that stands in for an index. */
export interface IndexServer extends Table {
  /** Its location without credentials. */
  readonly name: string;
  /** Whether the server has a capture of this URL, time and digest. */
  lists(capture: Capture): Promise<boolean>;
  /** Fetches a capture's memento, and rebuilds it as one uncompressed WARC record. */
  recordOf(capture: Capture): Promise<Uint8Array>;
}
