import type { Writable } from 'node:stream';
import { explainSystemError } from '../errors.js';
import type { Chunks } from './atomic-file.js';

/** How messages name a destination that is a stream. */
export const STREAM_NAME = 'output';

/** Waits for each chunk to be taken, since its memory is used again. */
export async function writeToStream(stream: Writable, chunks: Chunks, name = STREAM_NAME): Promise<void> {
  const ignore = (): void => undefined;
  stream.on('error', ignore);
  // A stream that only queues what it is given calls back at once.
  const isDirect = 'fd' in stream;
  for await (const chunk of chunks) {
    await new Promise<void>((resolve, reject) => {
      stream.write(isDirect ? chunk : Buffer.from(chunk), (error) =>
        error ? reject(explainSystemError(error, 'unwritable', name)) : resolve(),
      );
    });
  }
  stream.off('error', ignore);
}
