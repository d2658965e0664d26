import type { ListingFeed } from '../catalog/listing.js';

/** A feed whose listing never changes. That suits a collection, whose open index follows its own files. */
export const fixedFeed = (locations: readonly string[]): ListingFeed => ({
  listing: {
    named: { locations, stamp: '' },
    found: { locations: [], stamp: '' },
    closedNames: [],
    folders: [],
    archiveRoots: [],
    problems: [],
    pending: [],
  },
  close: async () => undefined,
});
