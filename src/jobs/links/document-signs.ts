import { SurtkitError } from '../../core/errors.js';
import { looksLikeUrl } from './url-shape.js';

const MARKUP = /<!doctype\s|<html\b|<a\s[^>]*href|\]\(<?https?:\/\/|^\[[^\]]+\]: +<?https?:/i;
const URL_HEADING = /(?:^|[,;\t|])[ "]*(?:url|uri|link|href)s?[ "]*(?:[,;\t|]|$)/i;

/** Refuses a page or Markdown in the place of a URL list, since reading it by the line would miss most of its links. */
export function refuseDocument(sample: readonly string[], file: string): void {
  const markupAt = sample.findIndex((line) => MARKUP.test(line));
  if (markupAt === -1 || sample.slice(0, markupAt).some((line) => URL_HEADING.test(line))) return;
  const lines = sample.map((line) => line.trim()).filter(Boolean);
  const urls = lines.filter((line) => looksLikeUrl(line) && !MARKUP.test(line) && !line.includes(' '));
  if (urls.length > lines.length / 2) return;
  const reason = `line ${markupAt + 1} is HTML or Markdown, and no list of URLs; \`surtkit links list\` makes one of it`;
  throw new SurtkitError('unsupported', reason, { file });
}
