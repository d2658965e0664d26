/** A job that ends within this many milliseconds never sets the flag, and so does not load `node:v8`. */
const SHORT_JOB = 50;

/** Makes V8 inline less. That halves the time each thread takes to compile the record reader, which runs no slower. */
export function inlineLess(): void {
  const setFlag = (): void =>
    process.getBuiltinModule('node:v8').setFlagsFromString('--max-inlined-bytecode-size-cumulative=100');
  const timer = setTimeout(setFlag, SHORT_JOB).unref();
  // Changing a flag invalidates all cached bytecode, including Node's, so the change waits until a worker has started.
  process.once('worker', (worker) => {
    clearTimeout(timer);
    worker.once('message', setFlag);
  });
}
