import { CAPTURE, type Capture } from '../cdx/capture.js';
import { checkArgument, checkOptions, type Kind, type OptionTable } from '../core/options.js';
import { REMOTE_OPTIONS } from '../http/option-tables.js';
import { INDEX, isPlace } from '../lookup/option-tables.js';
import type { RetrieveOptions } from './archive-finder.js';

export const ARCHIVES: Kind = {
  description: 'a path, a URL, a Blob, a ByteSource or an array of those',
  accepts: (value) => [value].flat().every(isPlace),
};

const RETRIEVE_OPTIONS: OptionTable<RetrieveOptions> = { ...REMOTE_OPTIONS, archives: ARCHIVES, index: INDEX };

export function checkRetrieval(capture: Capture, options: RetrieveOptions): void {
  checkArgument('the capture', capture, CAPTURE);
  checkOptions(options, RETRIEVE_OPTIONS);
}
