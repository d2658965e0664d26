import { unlessAborted } from '../../http/retry.js';

/**
 * Starts work on up to `width` items, and yields the results in the items' order. Unlike `mapInOrder`, it does not wait
 * for further items before it yields a result or heeds the signal, since a piped list may be long in coming.
 */
export async function* mapAsReady<Item, Result>(
  items: AsyncIterable<Item>,
  width: number,
  start: (item: Item) => Promise<Result>,
  signal: AbortSignal,
): AsyncGenerator<Result> {
  const source = items[Symbol.asyncIterator]();
  const started: Promise<{ result: Result }>[] = [];
  try {
    for (;;) {
      const reading = unlessAborted(source.next(), signal);
      let next = await Promise.race([reading, ...started.slice(0, 1)]);
      while ('result' in next) {
        yield (await started.shift()!).result;
        next = await Promise.race([reading, ...started.slice(0, 1)]);
      }
      if (next.done) break;
      const work = start(next.value).then((result) => ({ result }));
      // A failure is thrown when its turn comes, and must not count as an unhandled rejection until then.
      work.catch(() => undefined);
      started.push(work);
      if (started.length >= width) yield (await started.shift()!).result;
    }
    while (started.length > 0) yield (await started.shift()!).result;
  } finally {
    // This is not awaited, since it ends only after any read that is under way.
    source.return?.().catch(() => undefined);
  }
}
