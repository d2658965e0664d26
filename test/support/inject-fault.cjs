// Loaded into the command with --require. SURTKIT_FAULT names one thing that goes wrong, and the call at which it does.
const fs = process.getBuiltinModule('node:fs');
const threads = process.getBuiltinModule('node:worker_threads');

const { kind, at } = JSON.parse(process.env.SURTKIT_FAULT);
let calls = 0;
const isDue = () => calls++ === at;

const systemError = (code, text, syscall) =>
  Object.assign(new Error(`${code}: ${text}, ${syscall}`), { code, syscall });

/** The calls that change what is on disk. */
function interceptWrites(intercept) {
  for (const name of ['openSync', 'write', 'fdatasync', 'fsyncSync', 'renameSync', 'rmSync', 'mkdir', 'mkdirSync']) {
    const original = fs[name];
    const intercepted = (...args) => {
      const isReading = name === 'openSync' && !/[wa]/.test(args[1] ?? 'r');
      const error = isReading ? undefined : intercept(name);
      if (!error) return original(...args);
      if (name.endsWith('Sync')) throw error;
      process.nextTick(args.at(-1), error);
    };
    // `promisify` finds the names of a callback's results in a property.
    for (const key of Object.getOwnPropertySymbols(original)) intercepted[key] = original[key];
    fs[name] = intercepted;
  }
}

const FAULTS = {
  'failed write': () => interceptWrites((name) => isDue() && systemError('EIO', 'i/o error', name)),
  'full disk': () =>
    interceptWrites(
      (name) =>
        /open|write|mkdir/.test(name) && calls++ >= at && systemError('ENOSPC', 'no space left on device', name),
    ),
  kill: () => interceptWrites(() => isDue() && process.kill(process.pid, 'SIGKILL')),
  'dead worker'() {
    const { emit } = threads.Worker.prototype;
    threads.Worker.prototype.emit = function (event, ...args) {
      const result = emit.call(this, event, ...args);
      if ((event === 'online' || event === 'message') && isDue()) void this.terminate();
      return result;
    };
  },
};

if (threads.isMainThread) FAULTS[kind]();
