// Preloaded into a run of the command, this keeps the bytecode of each function that the run compiled.
const { writeFileSync } = require('node:fs');
const v8 = require('node:v8');
const vm = require('node:vm');

// V8 takes bytecode only under the flags that it was kept with, and a command starts with none.
v8.setFlagsFromString = () => {};

vm.Script = class extends vm.Script {
  constructor(source, options) {
    super(source, options);
    process.on('exit', () => writeFileSync(`${options.filename}.bytecode`, this.createCachedData()));
  }
};
