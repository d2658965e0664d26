import { createRequire } from 'node:module';
import type * as commander from 'commander';

// Required, since importing a CommonJS package costs a tenth of a short command's time.
export const { Command, CommanderError, InvalidArgumentError, Option } = createRequire(import.meta.url)(
  'commander',
) as typeof commander;
export type Command = commander.Command;
