import { Option, type Command } from 'commander';
import { DigestWatch } from '../archive/digest-faults.js';
import type { Capture } from '../cdx/capture.js';
import { SurtkitError } from '../core/errors.js';
import { decodeBody } from '../http/codings.js';
import { writeTo } from '../node/output/publication.js';
import { nodeRuntime } from '../node/runtime.js';
import { CaptureChooser } from '../retrieve/best-capture.js';
import { mismatchError, watchBody } from '../retrieve/captured-record.js';
import type { Memento, Retriever } from '../retrieve/retriever.js';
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
  readonly verify: boolean;
}

const WILDCARD = /^(?:\w+:\/\/)?\*\.|\*$/;

function reportMismatch({ message }: SurtkitError): void {
  say(message);
  noteStatus(EXIT.damaged);
}

async function* recordOf(capture: Capture, retriever: Retriever, flags: GetFlags): AsyncGenerator<Uint8Array> {
  const { record, file, close } = await retriever.open(capture);
  const watch = flags.verify ? new DigestWatch(record) : undefined;
  try {
    yield* (watch ?? record).bytes();
    for (const cause of (await watch?.faults()) ?? []) reportMismatch(mismatchError(record, file, cause));
  } finally {
    await close();
  }
}

async function* checkedPayloadOf({ holder, file }: Memento): AsyncGenerator<Uint8Array> {
  const { body, mismatches } = watchBody(holder, file);
  try {
    yield* decodeBody(body, nodeRuntime);
  } catch (error) {
    // A digest mismatch may explain why decoding failed. If checking the digests fails too, the first error is thrown.
    const isDamage = error instanceof SurtkitError && error.code === 'damaged';
    if (isDamage) (await mismatches().catch(() => [])).forEach(reportMismatch);
    throw error;
  }
  (await mismatches()).forEach(reportMismatch);
}

/** The head or the payload of a capture, or of its original if it is a revisit. */
async function* contentOf(capture: Capture, retriever: Retriever, flags: GetFlags): AsyncGenerator<Uint8Array> {
  const memento = await retriever.follow(capture);
  const { record, holder, http, body, close } = memento;
  try {
    if (flags.printsHead) yield Buffer.from((http ?? record).headers.text, 'latin1');
    else if (flags.verify && holder.type !== 'revisit') yield* checkedPayloadOf(memento);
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
      const hint = WILDCARD.test(url) ? '; get takes one URL, and `surtkit extract` all that match a wildcard' : '';
      say(`no captures of ${url}${hint}`);
      noteStatus(EXIT.nothing);
      return;
    }
    const bytes = flags.raw ? recordOf(capture, retriever, flags) : contentOf(capture, retriever, flags);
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
    .option('--raw', 'print the whole record instead, uncompressed')
    .option('--no-verify', 'do not check the record against its digests');
  addArchivesOption(
    addCaptureChoiceOptions(command),
    "where the archives are (default: beside the index, or a server's mementos)",
  ).action(run);
  withExamples(
    command,
    'surtkit get index.cdxj https://example.com/ --archives crawl/',
    'surtkit get cdx+https://web.archive.org/cdx/search/cdx https://example.com/ --to 2005',
    'surtkit get site.wacz https://example.com/logo.png --closest 2020 -o logo.png',
  );
}
