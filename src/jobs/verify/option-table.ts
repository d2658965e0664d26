import { FUNCTION, INTERNAL, isObject, isText, NUMBER, TEXT, type OptionTable } from '../../core/options.js';
import { REACH_OPTIONS } from '../../lookup/option-tables.js';
import type { VerifyOptions } from './verify.js';

export const VERIFY_OPTIONS: OptionTable<VerifyOptions> = {
  ...REACH_OPTIONS,
  index: { description: 'an index or an array of indexes', accepts: (value) => isText(value) || isObject(value) },
  onFinding: FUNCTION,
  onError: FUNCTION,
  onProgress: FUNCTION,
  onWarning: FUNCTION,
  memory: NUMBER,
  tempDir: TEXT,
  threads: NUMBER,
  rangeSize: INTERNAL,
};
