/** A job that ends within this many milliseconds never sets the flags, and so does not load `node:v8`. */
const SHORT_JOB = 50;

const FLAGS = [
  // This halves the time each thread takes to compile the record reader, which runs no slower.
  '--max-inlined-bytecode-size-cumulative=100',
  // The chunks of a pipe are freed only by a minor collection, and 20 MB of them would pile up between two.
  '--minor-gc-task-trigger=25',
];

/** Makes V8 inline less and collect young garbage sooner. */
export function tuneEngine(): void {
  const setFlags = (): void => process.getBuiltinModule('node:v8').setFlagsFromString(FLAGS.join(' '));
  const timer = setTimeout(setFlags, SHORT_JOB).unref();
  // Changing a flag invalidates all cached bytecode, including Node's, so the change waits until a worker has started.
  process.once('worker', (worker) => {
    clearTimeout(timer);
    worker.once('message', setFlags);
  });
}
