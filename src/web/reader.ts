// The part of the portable entry point that reads records. It is loaded when it is first used.
export { Archive } from '../archive/archive.js';
export { indexInputs } from '../indexer/index-inputs.js';
export { payloadOf, textOf } from '../retrieve/content.js';
export { Retriever } from '../retrieve/retriever.js';
