// The address of a comparison: ?url=URL&old=VERSION&new=VERSION, where a version is a timestamp with its tag.
import type { Capture } from '../../cdx/capture.js';
import { tagOf } from '../replay/addresses.js';

export const versionIdOf = (capture: Capture): string => `${capture.timestamp}~${tagOf(capture)}`;

export const comparisonLink = (older: Capture, newer: Capture): string =>
  `?${new URLSearchParams({ url: newer.url, old: versionIdOf(older), new: versionIdOf(newer) })}`;

export const asksForComparison = (parameters: URLSearchParams): boolean =>
  parameters.has('old') || parameters.has('new');
