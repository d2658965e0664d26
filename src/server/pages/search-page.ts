// The server's root: the front page, the results of a search, or a comparison.
import { html } from 'hono/html';
import { SurtkitError } from '../../core/errors.js';
import { loadLate } from '../../core/late-import.js';
import { describeFailure } from '../handler.js';
import type { RequestContext } from '../request-context.js';
import { asksForComparison } from './comparison-address.js';
import { frontPage } from './front-page.js';
import { pageResponse, type PageContent } from './layout.js';
import { resultsPage } from './results-page.js';
import { searchOf } from './search.js';

async function contentOf(context: RequestContext): Promise<PageContent> {
  const search = searchOf(context);
  if (asksForComparison(context.parameters)) {
    const { comparisonPage } = await loadLate(import('./comparison-page.js'));
    return comparisonPage(context, search.url);
  }
  return search.url ? resultsPage(context, search) : frontPage(context);
}

/** Answers with the HTML pages on which people browse the archive. */
export async function searchPage(context: RequestContext): Promise<Response> {
  try {
    return await pageResponse(context, await contentOf(context));
  } catch (error) {
    if (!(error instanceof SurtkitError)) throw error;
    const { status, message } = describeFailure(error);
    if (status === 500) context.onFailure(error);
    const body = html`<p class="notice" role="alert">This cannot be shown: ${message}.</p>`;
    return pageResponse(context, { title: 'Not shown', body }, status);
  }
}
