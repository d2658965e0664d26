/** A job that ends within this many milliseconds is spared loading `node:v8`. */
const SHORT_JOB = 50;

/** Every thread compiles the record reader anew. With less inlining that takes half as long, and the code is no slower. */
export function inlineLess(): void {
  const setFlag = (): void =>
    process.getBuiltinModule('node:v8').setFlagsFromString('--max-inlined-bytecode-size-cumulative=100');
  const timer = setTimeout(setFlag, SHORT_JOB).unref();
  // A changed flag voids all kept bytecode, Node's too, so a worker that is starting gets ready first.
  process.once('worker', (worker) => {
    clearTimeout(timer);
    worker.once('message', setFlag);
  });
}
