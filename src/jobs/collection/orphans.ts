import { REVISIT_TYPE, type Capture } from '../../cdx/capture.js';
import type { Index } from '../../lookup/index.js';
import { isRedirect } from '../../lookup/originals.js';
import { nodeRuntime } from '../../node/runtime.js';
import { Retriever } from '../../retrieve/retriever.js';

/** The revisits that are left after a removal, and had an original before it but have none now. */
export async function* orphansOf(before: Index, after: Index, signal?: AbortSignal): AsyncGenerator<Capture> {
  const retriever = new Retriever({ index: before, signal }, nodeRuntime);
  const query = { resolveRevisits: retriever.readReference, signal };
  const resolverBefore = before.revisitResolver(query);
  const resolverAfter = after.revisitResolver(query);
  for await (const revisit of after.scan({ filter: { field: 'mime', value: REVISIT_TYPE }, signal })) {
    // A redirect needs no original.
    if (isRedirect(revisit.status)) continue;
    const reference = await retriever.readReference(revisit);
    if (await resolverAfter.originalOf(revisit, reference)) continue;
    if (await resolverBefore.originalOf(revisit, reference)) yield revisit;
  }
}
