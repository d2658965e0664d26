import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { SurtkitError } from '../core/errors.js';

const WORD = /(?:[^\s"']|"[^"]*"|'[^']*')+/g;

/** Splits a command at blanks outside quotes. Nothing else has a meaning, since no shell sees it. */
function wordsOf(command: string): string[] {
  if (/[/\\]/.test(command) && existsSync(command)) return [command];
  const words = command.match(WORD);
  if (!words || command.replace(WORD, '').trim() !== '') {
    throw new SurtkitError('bad-option', '--exec needs a program, and a closing quote for each opening one');
  }
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
}

/** Makes the function that runs a command with one more argument, and throws unless that succeeds. */
export function commandRunner(command: string): (argument: string) => Promise<void> {
  const [program, ...args] = wordsOf(command);
  return async (argument) => {
    // Our stdin may be the list of URLs.
    const child = spawn(program, [...args, argument], { stdio: ['ignore', 'inherit', 'inherit'] });
    const ending = once(child, 'close').catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'ENOENT' ? new Error(`there is no program ${program}`) : error;
    });
    const [status, signal] = (await ending) as [number | null, string | null];
    if (status !== 0) throw new Error(`${program} ended with ${signal ?? `status ${status}`}`);
  };
}
