import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { OUTPUT_SIZE, type Sink } from '../compression/codec.js';
import { CUT_SHORT, gzip } from '../compression/gzip.js';
import { Window } from '../core/window.js';
import { Pace } from '../core/pace.js';
import { StreamSource } from '../core/stream-source.js';

/** Inflates a body that may be cut short, or have other bytes after it. `node:zlib` would fail on the second. */
export function gunzipBody(body: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  const window = new Window(new StreamSource(body, 'the payload'), new Pace());
  const output = new PassThrough();
  const sink: Sink = {
    room: OUTPUT_SIZE,
    push(bytes, length) {
      output.write(Buffer.from(bytes.subarray(0, length)));
      return false;
    },
    async drain() {
      if (output.writableNeedDrain) await once(output, 'drain');
    },
  };
  async function decodeMembers(): Promise<void> {
    for (let at = 0; (await window.view(at, gzip.magic.length)).equals(gzip.magic);) {
      const end = await gzip.decode(window, at, sink);
      if (typeof end === 'number') at = end;
      else if (end.cause === CUT_SHORT) return;
      else throw new Error(end.cause);
    }
  }
  decodeMembers().then(
    () => output.end(),
    (error: Error) => output.destroy(error),
  );
  return output;
}
