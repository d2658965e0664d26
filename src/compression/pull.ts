import { copyBytes } from '../core/bytes.js';
import { OUTPUT_SIZE, type Sink } from './codec.js';

/**
 * Turns a decoder that pushes into a sink into an async generator. The decoder goes only as fast as the generator is
 * read, and is stopped when the reader leaves. The generator returns the decoder's result.
 */
export async function* pullFrom<Result>(decode: (sink: Sink) => Promise<Result>): AsyncGenerator<Uint8Array, Result> {
  const queue: Uint8Array[] = [];
  let isDecoding = true;
  let hasReaderLeft = false;
  let wakeReader: (() => void) | undefined;
  let wakeDecoder: (() => void) | undefined;

  const decoding = decode({
    room: OUTPUT_SIZE,
    push(bytes, length) {
      queue.push(copyBytes(bytes.subarray(0, length)));
      wakeReader?.();
      return false;
    },
    async drain() {
      if (queue.length > 0 && !hasReaderLeft) {
        await new Promise<void>((resolve) => {
          wakeDecoder = resolve;
        });
      }
      if (hasReaderLeft) throw new Error('the reader has left');
    },
  });
  const ended = decoding
    .catch(() => undefined)
    .then(() => {
      isDecoding = false;
      wakeReader?.();
    });

  try {
    while (isDecoding || queue.length > 0) {
      if (queue.length > 0) {
        yield queue.shift()!;
        continue;
      }
      wakeDecoder?.();
      await new Promise<void>((resolve) => {
        wakeReader = resolve;
      });
    }
    return await decoding;
  } finally {
    hasReaderLeft = true;
    wakeDecoder?.();
    await ended;
  }
}
