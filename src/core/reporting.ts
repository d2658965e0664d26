import type { Damage } from './errors.js';

/** How far a long job has come. */
export interface Progress {
  /** How many bytes of the inputs have been read, counted as stored, before decompression. */
  readonly bytes: number;
  /** The total size of the inputs. It is unknown if one is a stream or a remote archive. */
  readonly totalBytes: number | undefined;
}

/** Callbacks for a job's damage, progress and warnings. */
export interface ReportOptions {
  /** Called for each range of bytes that could not be read. */
  readonly onDamage?: (damage: Damage) => void;
  readonly onProgress?: (progress: Progress) => void;
  /** Called with a message about a problem that lost no capture. */
  readonly onWarning?: (message: string) => void;
}
