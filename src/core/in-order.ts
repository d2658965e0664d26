/** Starts work on up to `width` items ahead of the consumer, and yields the results in the items' order. */
export async function* mapInOrder<Item, Result>(
  items: Iterable<Item> | AsyncIterable<Item>,
  width: number,
  start: (item: Item) => Promise<Result>,
  wait = (result: Promise<Result>): Promise<Result> => result,
): AsyncGenerator<Result> {
  const started: Promise<Result>[] = [];
  for await (const item of items) {
    const result = start(item);
    // A failure is thrown when its turn comes, and must not count as an unhandled rejection until then.
    result.catch(() => undefined);
    started.push(result);
    if (started.length >= width) yield await wait(started.shift()!);
  }
  while (started.length > 0) yield await wait(started.shift()!);
}
