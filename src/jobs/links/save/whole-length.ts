import { statSync } from 'node:fs';
import type { Damage } from '../../../core/errors.js';
import { indexArchives } from '../../index/index-archives.js';

/** A file shorter than this holds at most the start of its `warcinfo`, and may not even be known for a WARC. */
const MIN_SIZE = 200;

/** How long a WARC is without any torn record at its end. It is 0 if it holds no capture. */
export async function wholeLengthOf(path: string): Promise<number> {
  const { size } = statSync(path);
  if (size < MIN_SIZE) return 0;
  let length = size;
  const onDamage = (damage: Damage): void => {
    if (damage.offset + damage.length >= size) length = Math.min(length, damage.offset);
  };
  let hasCapture = false;
  for await (const { offset } of indexArchives([path], { onDamage })) hasCapture ||= offset! < length;
  return hasCapture ? length : 0;
}
