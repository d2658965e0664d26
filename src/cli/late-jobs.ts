// The jobs that `surtkit index` loads only for some outputs. They have a bundle of their own, to keep its start short.
export { updateIndexes } from '../jobs/index/update-indexes.js';
export { writePackage } from '../jobs/package/write-package.js';
