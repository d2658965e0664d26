import {
  BOOLEAN,
  FUNCTION,
  hasMethod,
  INTERNAL,
  isText,
  NUMBER,
  TEXT,
  type Kind,
  type OptionTable,
} from '../core/options.js';
import { SIGNAL } from '../http/option-tables.js';
import { REPORT_OPTIONS } from '../indexer/option-tables.js';
import { REACH_OPTIONS } from '../lookup/option-tables.js';
import type { OutputOptions } from './index-output.js';
import type { ScanOptions } from './index-reader.js';

export const DESTINATION: Kind = {
  description: 'a path or a Node.js Writable',
  accepts: (value) => isText(value) || hasMethod(value, 'write'),
};

export const OUTPUT_OPTIONS: OptionTable<OutputOptions> = {
  format: TEXT,
  legend: TEXT,
  linesPerBlock: NUMBER,
  shardSize: NUMBER,
  dataFile: TEXT,
  digestBlocks: BOOLEAN,
  onDamage: FUNCTION,
  onWarning: FUNCTION,
  signal: SIGNAL,
};

export const SCAN_OPTIONS: OptionTable<ScanOptions> = { ...REACH_OPTIONS, ...REPORT_OPTIONS, share: INTERNAL };
