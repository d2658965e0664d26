// Browsers offer scripts no Brotli decoder. The build embeds this one's WebAssembly in the module as bytes, so that
// users' bundlers need no setup for a second file.
import { BrotliStreamResultCode, DecompressStream, initSync } from 'brotli-dec-wasm/web';
// @ts-expect-error The package types this file as the exports of its code, not as its bytes.
import wasm from 'brotli-dec-wasm/web/bg.wasm';
import type { Pieces } from '../core/bytes.js';

const OUTPUT_SIZE = 256 << 10;

let started: Promise<unknown> | undefined;

/** Yields what one piece decodes to, and returns whether the stream has ended. */
function* decodePiece(decoder: DecompressStream, piece: Uint8Array): Generator<Uint8Array, boolean> {
  let rest = piece;
  for (;;) {
    const result = decoder.decompress(rest, OUTPUT_SIZE);
    const { buf: output, code, input_offset: read } = result;
    result.free();
    if (output.length > 0) yield output;
    if (code !== BrotliStreamResultCode.NeedsMoreOutput) return code === BrotliStreamResultCode.ResultSuccess;
    rest = rest.subarray(read);
  }
}

export async function* decodeBrotli(pieces: Pieces): Pieces {
  started ??= WebAssembly.compile(wasm as Uint8Array<ArrayBuffer>).then((module) => initSync({ module }));
  await started;
  const decoder = new DecompressStream();
  try {
    // Bytes after the end are read too, since the archive's own checksum comes after them.
    let hasEnded = false;
    for await (const piece of pieces) hasEnded ||= yield* decodePiece(decoder, piece);
  } finally {
    decoder.free();
  }
}
