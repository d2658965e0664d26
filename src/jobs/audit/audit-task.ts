import { decodeUtf8, detach } from '../../core/byte-string.js';
import { plausibleTimes } from '../../core/timestamp.js';
import { visitLines, type MovableChunk } from '../../formats/chunk-lines.js';
import type { Task } from '../../node/threads/task.js';
import { dialects } from '../../url/dialects.js';
import { resolveDialect, type SurtOptions } from '../../url/keys.js';
import { spellings } from '../../url/spellings.js';
import { surt } from '../../url/surt.js';
import { LineKey } from '../rekey/line-keys.js';
import { noFinding, note, type Finding } from './findings.js';
import { causeOfDifference } from './key-causes.js';

export const FINDINGS = ['unexplainedKeys', 'disorder', 'malformedLines', 'implausibleDates'] as const;

export interface ChunkAudit extends Record<(typeof FINDINGS)[number], Finding> {
  readonly allLines: number;
  readonly captures: number;
  /** One bit mask for each group of lines, with a bit set for every key spelling that fits the whole group. */
  readonly groups: number[];
  readonly differences: Record<string, Finding>;
  readonly first: { readonly position: string; readonly line: number } | undefined;
  readonly lastPosition: string;
}

const ALL_SPELLINGS = 2 ** spellings.length - 1;

/**
 * Adds lines to the first group that shares a spelling with them, or else to a new group. `explaining` returns those of
 * the given spellings that fit the lines. Returns false if none fits.
 */
export function addToGroups(groups: number[], explaining: (among: number) => number): boolean {
  for (const [i, group] of groups.entries()) {
    const shared = explaining(group);
    if (shared === 0) continue;
    groups[i] = shared;
    return true;
  }
  const own = explaining(ALL_SPELLINGS);
  if (own !== 0) groups.push(own);
  return own !== 0;
}

export const disorderDetail = (position: string, previous: string): string =>
  decodeUtf8(`"${position}" comes after "${previous}"`);

export const auditTask: Task<MovableChunk & SurtOptions, ChunkAudit> = {
  name: 'audit',
  run(chunk) {
    const options = { dialect: resolveDialect(chunk) };
    const plausibleTime = plausibleTimes();
    const file = chunk.origin.name;
    const found = {
      unexplainedKeys: noFinding(),
      disorder: noFinding(),
      malformedLines: noFinding(),
      implausibleDates: noFinding(),
    };
    const groups: number[] = [];
    const differences: Record<string, Finding> = {};
    let first: ChunkAudit['first'];
    let captures = 0;
    let lastPosition = '';

    const allLines = visitLines(chunk, (line, text, _, index) => {
      const number = index + 1;
      if (!line) return note(found.malformedLines, file, number, decodeUtf8(text.slice(0, 200)));
      captures++;
      first ??= { position: detach(line.position), line: number };
      if (line.position < lastPosition) note(found.disorder, file, number, disorderDetail(line.position, lastPosition));
      lastPosition = line.position;
      if (!plausibleTime(line.timestamp)) note(found.implausibleDates, file, number, line.timestamp);

      const lineKey = new LineKey(line);
      const { key, url } = lineKey;
      if (url === '') return;
      let keyedUrl: string | undefined;
      let isDefaultKey = false;
      const explaining = (among: number): number =>
        spellings.reduce((bits, spelling, i) => {
          const candidate = among & (1 << i) ? lineKey.keyedUrl(spelling) : undefined;
          keyedUrl ??= candidate;
          if (candidate === url && spelling.name === 'pywb') isDefaultKey = true;
          return candidate === undefined ? bits : bits | (1 << i);
        }, 0);
      const isExplained = addToGroups(groups, explaining);
      // The key has just matched the default dialect, which is the expected one, so it need not be made again.
      if (isDefaultKey && keyedUrl === url && options.dialect === dialects.pywb) return;
      const expected = surt(keyedUrl ?? url, { dialect: options.dialect });
      if (expected === key) return;
      if (!isExplained) note(found.unexplainedKeys, file, number, `${key} for ${url}`);
      const cause = causeOfDifference(key, expected);
      differences[cause] ??= noFinding();
      note(differences[cause], file, number, `${key} should be ${expected}`);
    });
    return { ...found, allLines, captures, groups, differences, first, lastPosition };
  },
};
