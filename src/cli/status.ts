import { constants } from 'node:os';

export const EXIT = { done: 0, nothing: 1, error: 2, damaged: 3 };

/** The exit statuses from least to most severe. A command exits with the most severe one that was noted. */
const BY_SEVERITY = [EXIT.done, EXIT.nothing, EXIT.damaged, EXIT.error];

let worst = EXIT.done;

/** Notes an outcome. It becomes the exit status only once the command's work has settled. */
export function noteStatus(status: number): void {
  if (BY_SEVERITY.indexOf(status) > BY_SEVERITY.indexOf(worst)) worst = status;
}

export const notedStatus = (): number => worst;

let onStop: (() => void) | undefined;

/** Turns signals into `process.exit`, so that exit handlers remove unfinished files and locks. */
export function exitOnSignals(): void {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => {
      if (onStop === undefined || signal === 'SIGHUP') process.exit(128 + constants.signals[signal]);
      onStop();
      onStop = undefined;
    });
  }
  // Node ignores SIGXFSZ, so that a write past the size limit just fails. Without this listener, the lock library's own
  // handler would kill the process.
  process.on('SIGXFSZ', () => undefined);
}

/** For a command that stops in its own way: resolves at the first SIGINT or SIGTERM. A second one ends the process. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    onStop = resolve;
  });
}
