import type { Damage } from './errors.js';

/** How far a long job has come. */
export interface Progress {
  /** Of the inputs, as they are stored. */
  readonly bytes: number;
  /** Unknown if an input is a stream or a remote archive. */
  readonly totalBytes: number | undefined;
}

/** Whom to tell what happens. */
export interface ReportOptions {
  /** Told of each range of bytes that could not be read. */
  readonly onDamage?: (damage: Damage) => void;
  readonly onProgress?: (progress: Progress) => void;
  /** Told, in a sentence, of what is worth knowing but lost no capture. */
  readonly onWarning?: (message: string) => void;
}
