import type { Command } from 'commander';
import type { SurtkitError } from '../core/errors.js';

/** The flags whose names are not those of the library options that they set. */
const FLAG_OF_OPTION = new Map([
  ['dataFile', '--compress'],
  ['dropArchives', '--drop-archive'],
  ['dropPrefixes', '--drop-prefix'],
  ['hosts', '--allow-host'],
  ['linesPerBlock', '--lines'],
  ['token', '--token-file'],
]);

/** An error's message. If the error names a library option and `command` has a flag for that, it points to the flag. */
export function withFlagHint({ message, option }: SurtkitError, command: Command | undefined): string {
  if (option === undefined) return message;
  const long = FLAG_OF_OPTION.get(option) ?? `--${option.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
  const flag = command?.options.find((own) => own.long === long || own.attributeName() === option);
  return flag ? `${message}; see ${flag.long}` : message;
}
