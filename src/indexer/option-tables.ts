import { BOOLEAN, FUNCTION, INTERNAL, isTexts, TEXTS, type OptionTable } from '../core/options.js';
import type { ReportOptions } from '../core/reporting.js';
import { REMOTE_OPTIONS } from '../http/option-tables.js';
import { SURT_OPTIONS } from '../url/option-tables.js';
import type { CaptureOptions } from './capture-builder.js';
import type { IndexArchivesOptions } from './index-inputs.js';

export const REPORT_OPTIONS: OptionTable<ReportOptions> = {
  onDamage: FUNCTION,
  onProgress: FUNCTION,
  onWarning: FUNCTION,
};

export const CAPTURE_OPTIONS: OptionTable<CaptureOptions> = {
  ...SURT_OPTIONS,
  records: { description: '"all" or an array of strings', accepts: (value) => value === 'all' || isTexts(value) },
  fields: TEXTS,
  onlyFields: BOOLEAN,
  postAppend: BOOLEAN,
};

export const INDEX_ARCHIVES_OPTIONS: OptionTable<IndexArchivesOptions> = {
  ...CAPTURE_OPTIONS,
  ...REMOTE_OPTIONS,
  ...REPORT_OPTIONS,
  skim: BOOLEAN,
  strict: BOOLEAN,
  shortcut: INTERNAL,
};
