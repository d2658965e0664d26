import { Option, type Command } from 'commander';
import type { Capture } from '../cdx/capture.js';
import { decodeBody } from '../http/codings.js';
import { writeTo } from '../node/output/publication.js';
import { nodeRuntime } from '../node/runtime.js';
import { CaptureChooser } from '../retrieve/best-capture.js';
import { Retriever } from '../retrieve/retriever.js';
import { destinationOf, storedAs, withExamples, type OutputFlags } from './options.js';
import { addArchivesOption, addCaptureChoiceOptions, withIndex, type QueryFlags } from './query-options.js';
import { EXIT, noteStatus } from './status.js';
import { say } from './terminal.js';

type GetFlags = QueryFlags & OutputFlags & { printsHead?: boolean; raw?: boolean };

async function* bytesOf(
  capture: Capture,
  retriever: Retriever,
  { printsHead, raw }: GetFlags,
): AsyncGenerator<Uint8Array> {
  const { record, body, close, http } = raw
    ? { ...(await retriever.open(capture)), http: undefined }
    : await retriever.follow(capture);
  try {
    if (raw) yield* record.bytes();
    else if (printsHead) yield Buffer.from((http ?? record).headers.text, 'latin1');
    else yield* decodeBody(body, nodeRuntime);
  } finally {
    await close();
  }
}

function run(location: string, url: string, flags: GetFlags): Promise<void> {
  return withIndex(location, flags, async (index, given) => {
    const retriever = new Retriever({ ...flags, index }, nodeRuntime);
    const chooser = new CaptureChooser(index, { ...given, match: 'exact', reverse: true }, retriever);
    // Without a time, a page is wanted, not the redirect that led to it.
    const page = flags.closest === undefined ? await chooser.good(url) : undefined;
    const capture = page ?? (await chooser.nearest(url))?.capture;
    if (capture)
      return writeTo(destinationOf(flags), bytesOf(capture, retriever, flags), { isContent: true, onWarning: say });
    say(`no captures of ${url}`);
    noteStatus(EXIT.nothing);
  });
}

export function define(command: Command): void {
  command
    .description('print the payload of the latest good capture of a URL, or of the closest')
    .argument('<index>', 'as for lookup')
    .argument('<url>')
    .option('-o, --output <file>', 'write here, whole or not at all (default: stdout)')
    .addOption(storedAs('printsHead', new Option('--headers', 'print the HTTP head instead').conflicts('raw')))
    .option('--raw', 'print the whole record instead, uncompressed');
  addArchivesOption(addCaptureChoiceOptions(command), 'where the archives are (default: beside the index)').action(run);
  withExamples(
    command,
    'surtkit get index.cdxj https://example.com/ --archives crawl/',
    'surtkit get site.wacz https://example.com/logo.png --closest 2020 -o logo.png',
  );
}
