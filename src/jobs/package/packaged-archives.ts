import { detectContainer, openFraming } from '../../archive/container.js';
import { ARCHIVE_NAME, SIGNATURE_SIZE, signatureOf } from '../../archive/signatures.js';
import { SurtkitError } from '../../core/errors.js';
import { Window } from '../../core/window.js';
import { FileSource } from '../../node/file.js';
import { nodeRuntime } from '../../node/runtime.js';

/** A file to be packaged, and the name that it should have in the package. */
export interface LocalArchive {
  readonly source: string;
  readonly filename: string;
}

/** A WARC that has been checked, and given its name in the package. */
export interface PackagedArchive {
  readonly file: FileSource;
  /** Its name under `archive/`. */
  readonly filename: string;
  readonly isGzipped: boolean;
}

const OTHER_CONTAINERS = { zstd: 'compressed with zstd', arc: 'an ARC', snapshot: 'a saved page' };

/** Returns whether a WARC is gzipped. Any other kind of archive is refused, since replay tools could not read it. */
async function checkWarc(file: FileSource): Promise<boolean> {
  const refuse = (kind: string): SurtkitError =>
    new SurtkitError('unsupported', `is ${kind}; a WACZ holds only plain and gzipped WARCs`, { file: file.name });
  const window = await Window.open(file, nodeRuntime);
  if (signatureOf(await window.text(0, SIGNATURE_SIZE)) === 'zip') throw refuse('a WACZ or other ZIP');
  const container = await detectContainer(window);
  if (container !== 'gzip' && container !== 'warc') throw refuse(OTHER_CONTAINERS[container]);
  const first = await (await openFraming(window, container)).peek(0);
  if (first?.format === 'arc') throw refuse(OTHER_CONTAINERS.arc);
  return container === 'gzip';
}

/** Makes a unique file name, without folders, that can be unpacked on any system and has the extension WACZ demands. */
function freeName(filename: string, isGzipped: boolean, taken: Set<string>): string {
  const stem = filename
    .replace(ARCHIVE_NAME, '')
    .replaceAll('/', '-')
    .replace(/^\.|^$|[^\p{L}\p{M}\p{N}._-]/gu, '_');
  const extension = isGzipped ? '.warc.gz' : '.warc';
  let name = stem + extension;
  for (let number = 2; taken.has(name.toLowerCase()); number++) name = `${stem}-${number}${extension}`;
  taken.add(name.toLowerCase());
  return name;
}

/** Checks and names the archives. Each file is closed afterwards, and reopens itself when it is next read. */
export async function checkArchives(archives: readonly LocalArchive[]): Promise<PackagedArchive[]> {
  const packaged: PackagedArchive[] = [];
  const taken = new Set<string>();
  for (const { source, filename } of archives) {
    const file = new FileSource(source);
    const isGzipped = await checkWarc(file).finally(() => file.release());
    packaged.push({ file, filename: freeName(filename, isGzipped, taken), isGzipped });
  }
  return packaged;
}
