import type { IndexLine, LineOrigin } from '../../cdx/line.js';
import { SurtkitError } from '../../core/errors.js';
import { checkOptions, pickOptions } from '../../core/options.js';
import type { IndexInput } from '../../formats/capture-input.js';
import { toMovable, visitLines } from '../../formats/chunk-lines.js';
import { IndexReader, type ScanOptions } from '../../formats/index-reader.js';
import type { IndexLocation } from '../../lookup/index-files.js';
import { Index } from '../../lookup/index.js';
import { isPlace, REACH_OPTIONS } from '../../lookup/option-tables.js';
import { isRevisit } from '../../lookup/originals.js';
import { captureOf } from '../../lookup/results.js';
import { toIndexLocations } from '../../node/open-index.js';
import { nodeRuntime } from '../../node/runtime.js';
import { Pool, type ThreadOptions } from '../../node/threads/pool.js';
import type { RetrieveOptions } from '../../retrieve/archive-finder.js';
import { resolveDialect, type SurtOptions } from '../../url/keys.js';
import { spellings, type SpellingName } from '../../url/spellings.js';
import { AUDIT_OPTIONS } from '../option-tables.js';
import { addToGroups, auditTask, disorderDetail, FINDINGS } from './audit-task.js';
import { addFinding, noFinding, note, type Finding } from './findings.js';

/** Options of {@link auditIndex}. `dialect` is the one that the keys should be in. */
export interface AuditOptions extends ScanOptions, ThreadOptions, SurtOptions, Pick<RetrieveOptions, 'archives'> {
  /** With false, the records in `archives` are not checked against their digests. Default: true. */
  readonly verify?: boolean;
}

/** What an index is like, and what is wrong with it. */
export interface Audit {
  readonly captures: number;
  /** `ambiguous` if several dialects give all the keys, and `unknown` if none gives any. */
  readonly verdict: 'certain' | 'ambiguous' | 'mixed' | 'unknown';
  /** The likeliest dialect, if one dialect accounts for every key that can be explained at all. */
  readonly dialect: SpellingName | undefined;
  /** All dialects that account for those keys, or in a mixed index the likeliest for each group of lines. */
  readonly candidates: SpellingName[];
  /** How many keys differ from the expected dialect's. `causes` groups them by cause, the most frequent first. */
  readonly differentKeys: number;
  readonly causes: (Finding & { readonly cause: string })[];
  /** Keys that no dialect gives for their URL. */
  readonly unexplainedKeys: Finding;
  /** Lines whose key and timestamp sort before those of the line above. */
  readonly disorder: Finding;
  readonly malformedLines: Finding;
  /** Lines whose timestamp is before 1991, in the future, or not a valid date. */
  readonly implausibleDates: Finding;
  /** With `archives`: lines whose offset does not hold their record, intact and matching its digests. */
  readonly wrongRecords?: Finding;
  /** With `archives`, if the index can be searched: revisits whose original was not found. */
  readonly unresolvedRevisits?: Finding;
  readonly hasFaults: boolean;
}

function judge(groups: readonly number[], expected: unknown): Pick<Audit, 'verdict' | 'dialect' | 'candidates'> {
  const namesOf = (bits: number): SpellingName[] =>
    [...new Set(spellings.filter((_, i) => bits & (1 << i)).map(({ name }) => name))].sort(
      (a, b) => +(b === expected) - +(a === expected),
    );
  if (groups.length > 1)
    return { verdict: 'mixed', dialect: undefined, candidates: [...new Set(groups.map((bits) => namesOf(bits)[0]))] };
  const candidates = namesOf(groups[0] ?? 0);
  if (candidates.length === 0) return { verdict: 'unknown', dialect: undefined, candidates };
  return { verdict: candidates.length === 1 ? 'certain' : 'ambiguous', dialect: candidates[0], candidates };
}

async function auditLines(
  reader: IndexReader,
  pool: Pool,
  { dialect }: AuditOptions,
): Promise<Omit<Audit, 'hasFaults'>> {
  const found = {
    unexplainedKeys: noFinding(),
    disorder: noFinding(),
    malformedLines: noFinding(),
    implausibleDates: noFinding(),
  };
  const causes = new Map<string, Finding & { cause: string }>();
  const groups: number[] = [];
  let captures = 0;
  let linesBefore = 0;
  let previous = '';
  let current: LineOrigin | undefined;
  const audits = pool.map(toMovable(reader.chunks()), async (chunk) => ({
    origin: chunk.origin,
    ...(await pool.run(auditTask, { ...chunk, dialect })),
  }));
  for await (const audit of audits) {
    const { origin, first } = audit;
    if (origin !== current) {
      current = origin;
      linesBefore = 0;
      previous = '';
    }
    if (first && first.position < previous)
      note(found.disorder, origin.name, linesBefore + first.line, disorderDetail(first.position, previous));
    for (const name of FINDINGS) addFinding(found[name], audit[name], linesBefore);
    for (const [cause, finding] of Object.entries(audit.differences)) {
      if (!causes.has(cause)) causes.set(cause, { cause, ...noFinding() });
      addFinding(causes.get(cause)!, finding, linesBefore);
    }
    for (const bits of audit.groups) addToGroups(groups, (among) => among & bits);
    captures += audit.captures;
    linesBefore += audit.allLines;
    previous = audit.lastPosition || previous;
  }
  const ranked = [...causes.values()].sort((a, b) => b.count - a.count);
  const differentKeys = ranked.reduce((sum, { count }) => sum + count, 0);
  return { captures, ...judge(groups, dialect), differentKeys, causes: ranked, ...found };
}

async function auditRecords(
  reader: IndexReader,
  locations: IndexLocation[],
  options: AuditOptions,
): Promise<Pick<Audit, 'wrongRecords' | 'unresolvedRevisits'>> {
  const { Retriever } = await import('../../retrieve/retriever.js');
  const opening = Index.open(toIndexLocations(locations), pickOptions(options, REACH_OPTIONS), nodeRuntime);
  const index = await opening.catch((error: unknown) => {
    if (!(error instanceof SurtkitError)) throw error;
    options.onWarning?.(`revisits are not checked: ${error.message}`);
  });
  const retriever = new Retriever(options, nodeRuntime);
  const resolver = index?.revisitResolver({ resolveRevisits: retriever.readReference });
  const wrongRecords = noFinding();
  const unresolvedRevisits = noFinding();
  let linesBefore = 0;
  try {
    for await (const chunk of toMovable(reader.chunks())) {
      if (chunk.offset === 0) linesBefore = 0;
      const lines: [IndexLine, number][] = [];
      linesBefore += visitLines(
        chunk,
        (line, _text, _offset, number) => line && lines.push([line, linesBefore + number + 1]),
      );
      for (const [line, number] of lines) {
        const capture = captureOf(line);
        await retriever.verify(capture, options.verify).catch((error: unknown) => {
          if (!(error instanceof SurtkitError)) throw error;
          note(wrongRecords, chunk.origin.name, number, error.message);
        });
        if (!resolver || !isRevisit(capture)) continue;
        const { extra } = await resolver.resolve(capture);
        if (extra?.revisit === 'resolved') continue;
        note(unresolvedRevisits, chunk.origin.name, number, `${capture.url} at ${capture.timestamp}`);
      }
    }
  } finally {
    await index?.close();
  }
  return { wrongRecords, unresolvedRevisits: index ? unresolvedRevisits : undefined };
}

/** Reads a whole index, tells which dialect built it, and finds what would make lookups miss. */
export async function auditIndex(
  inputs: IndexInput | readonly IndexInput[],
  options: AuditOptions = {},
): Promise<Audit> {
  checkOptions(options, AUDIT_OPTIONS);
  resolveDialect(options);
  const checksRecords = [options.archives ?? []].flat().length > 0;
  if (checksRecords && ![inputs].flat().every(isPlace)) {
    throw new SurtkitError(
      'bad-option',
      'an index on a stream cannot be checked against archives; save it to a file first',
    );
  }
  // Refuses a wrong folder of archives before the long first pass.
  if (checksRecords) new (await import('../../retrieve/retriever.js')).Retriever(options, nodeRuntime);
  const pool = Pool.for(options);
  try {
    const ofLines = await IndexReader.use(inputs, options, (reader) => auditLines(reader, pool, options));
    const locations = [inputs].flat() as IndexLocation[];
    const ofRecords = checksRecords
      ? await IndexReader.use(inputs, options, (reader) => auditRecords(reader, locations, options))
      : {};
    const findings = [...FINDINGS.map((name) => ofLines[name]), ofRecords.wrongRecords, ofRecords.unresolvedRevisits];
    return {
      ...ofLines,
      ...ofRecords,
      hasFaults: ofLines.differentKeys > 0 || findings.some((finding) => finding?.count),
    };
  } finally {
    await pool.close();
  }
}
