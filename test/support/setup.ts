import fc from 'fast-check';

// `npm run fuzz` sets both.
fc.configureGlobal({
  seed: Number(process.env.SURTKIT_SEED ?? 1),
  numRuns: 100 * Number(process.env.SURTKIT_EFFORT ?? 1),
});
