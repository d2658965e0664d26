import { fieldNames, getField, type Capture } from '../cdx/capture.js';

/** A capture as one flat object, with numbers as numbers. */
export function toObject(capture: Capture, fields?: readonly string[]): Record<string, unknown> {
  if (!fields && !capture.extra && capture.url !== '') return capture as unknown as Record<string, unknown>;
  const names = fields ?? ['urlkey', 'timestamp', ...fieldNames(capture)];
  return Object.fromEntries(names.map((name) => [name, getField(capture, name)]));
}

export async function* toJsonLines(
  batches: AsyncIterable<Capture[]>,
  fields?: readonly string[],
): AsyncGenerator<Buffer> {
  for await (const captures of batches) {
    yield Buffer.from(captures.map((capture) => `${JSON.stringify(toObject(capture, fields))}\n`).join(''));
  }
}
