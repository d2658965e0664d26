// Preloaded into a command or a worker, this keeps the bytecode of each function that the run compiled.
const { writeFileSync } = process.getBuiltinModule('node:fs');
const v8 = process.getBuiltinModule('node:v8');
const vm = process.getBuiltinModule('node:vm');
const { isMainThread } = process.getBuiltinModule('node:worker_threads');

// V8 takes bytecode only under the flags that it was kept with, and a command starts with none.
v8.setFlagsFromString = () => {};

vm.Script = class extends vm.Script {
  constructor(source, options) {
    super(source, options);
    process.on('exit', () => writeFileSync(`${options.filename}.bytecode`, this.createCachedData()));
    // A worker would wait for tasks.
    if (!isMainThread) setImmediate(process.exit);
  }
};
