import { Option, type Command } from 'commander';
import type { Capture } from '../cdx/capture.js';
import { decodeBody } from '../http/codings.js';
import { writeTo } from '../node/output/publication.js';
import { nodeRuntime } from '../node/runtime.js';
import { CaptureChooser } from '../retrieve/best-capture.js';
import type { Retriever } from '../retrieve/retriever.js';
import { destinationOf, storedAs, withExamples } from './options.js';
import {
  addArchivesOption,
  addCaptureChoiceOptions,
  retrieverOf,
  withIndex,
  type QueryFlags,
} from './query-options.js';
import { EXIT, noteStatus } from './status.js';
import { say } from './terminal.js';

interface GetFlags extends QueryFlags {
  readonly printsHead?: boolean;
  readonly raw?: boolean;
}

async function* recordOf(capture: Capture, retriever: Retriever): AsyncGenerator<Uint8Array> {
  const { record, close } = await retriever.open(capture);
  try {
    yield* record.bytes();
  } finally {
    await close();
  }
}

/** The head or the payload of a capture, or of its original if it is a revisit. */
async function* contentOf(capture: Capture, retriever: Retriever, flags: GetFlags): AsyncGenerator<Uint8Array> {
  const { record, http, body, close } = await retriever.follow(capture);
  try {
    if (flags.printsHead) yield Buffer.from((http ?? record).headers.text, 'latin1');
    else yield* decodeBody(body, nodeRuntime);
  } finally {
    await close();
  }
}

function run(location: string, url: string, flags: GetFlags): Promise<void> {
  return withIndex(location, flags, async (index, query) => {
    const retriever = await retrieverOf(index, flags);
    const chooser = new CaptureChooser(index, { ...query, match: 'exact', reverse: true }, retriever);
    // Without a time, a page is wanted, not the redirect that led to it.
    const page = flags.closest === undefined ? await chooser.good(url) : undefined;
    const capture = page ?? (await chooser.nearest(url))?.capture;
    if (!capture) {
      say(`no captures of ${url}`);
      noteStatus(EXIT.nothing);
      return;
    }
    const bytes = flags.raw ? recordOf(capture, retriever) : contentOf(capture, retriever, flags);
    await writeTo(destinationOf(flags), bytes, { isContent: true, onWarning: say });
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
