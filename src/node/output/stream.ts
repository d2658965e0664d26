import { once } from 'node:events';
import { createWriteStream, fstatSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import type { Writable } from 'node:stream';
import { explainSystemError } from '../../core/errors.js';

/** The bytes of an output. Each chunk is valid only until the next is asked for. */
export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** How messages name a destination that is a stream. */
export const STREAM_NAME = 'output';

/** The descriptor of stdout or stderr, if redirected to a file. Node's stream would not notice a partial write. */
function redirectedDescriptor(stream: Writable): number | undefined {
  const { fd } = stream as { fd?: unknown };
  return (fd === 1 || fd === 2) && fstatSync(fd).isFile() ? fd : undefined;
}

function writeChunk(stream: Writable, chunk: Uint8Array): Promise<void> {
  // The chunk's memory is reused, and a stream without a descriptor may keep it after calling back, so it gets a copy.
  const bytes = 'fd' in stream ? chunk : Buffer.from(chunk);
  return new Promise((resolve, reject) => {
    const onClose = (): void => reject(stream.errored ?? new Error('the stream was closed before all was written'));
    stream.once('close', onClose);
    stream.write(bytes, (error) => {
      stream.off('close', onClose);
      if (error) reject(stream.errored ?? error);
      else resolve();
    });
  });
}

/** Waits for each chunk to be taken, and leaves the stream open. */
export async function writeToStream(stream: Writable, chunks: Chunks, name = STREAM_NAME): Promise<void> {
  // A failed write also emits `error` later. The listener stays after a failure, so that cannot crash the process.
  const ignore = (): void => undefined;
  stream.on('error', ignore);
  const descriptor = redirectedDescriptor(stream);
  for await (const chunk of chunks) {
    try {
      if (descriptor === undefined) await writeChunk(stream, chunk);
      else writeFileSync(descriptor, chunk);
    } catch (error) {
      throw explainSystemError(error, 'unwritable', name);
    }
  }
  stream.off('error', ignore);
}

/** Whether a path, with its links followed, stands for a descriptor that is open already, as `/dev/stdout` does. */
export const isDescriptorPath = (target: string): boolean =>
  /^\/(?:dev|proc\/\d+(?:\/task\/\d+)?)\/fd\/\d+$/.test(target);

/** Writes to a device, a named pipe or an open descriptor. A file behind a descriptor is appended to. */
export async function writeToDevice(target: string, chunks: Chunks): Promise<void> {
  const isOwn = isDescriptorPath(target) && (target.startsWith('/dev/') || target.startsWith(`/proc/${process.pid}/`));
  if (isOwn && basename(target) === '1') return writeToStream(process.stdout, chunks);
  if (isOwn && basename(target) === '2') return writeToStream(process.stderr, chunks);
  const device = createWriteStream(target, { flags: 'a' });
  try {
    await once(device, 'open');
    await writeToStream(device, chunks, target);
  } catch (error) {
    throw device.pending ? explainSystemError(error, 'unwritable', target) : error;
  } finally {
    device.close();
  }
}
