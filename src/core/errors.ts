/** What kind of thing went wrong. */
export type ErrorCode =
  | 'bad-option'
  | 'unreadable'
  | 'unwritable'
  | 'unsupported'
  | 'damaged'
  | 'unsorted'
  | 'changed'
  | 'not-found'
  | 'blocked'
  | 'too-large'
  | 'interrupted';

/** Where something went wrong, and what could help. */
export interface ErrorDetails {
  /** A path, or a URL without its user info and query. */
  readonly file?: string;
  /** The position in bytes from the start of the file. */
  readonly offset?: number;
  /** The HTTP status that the file's server answered with. */
  readonly status?: number;
  /** The name of the option that is at fault, or that would help. */
  readonly option?: string;
}

/** Every failure that surtkit foresees. Its message is one line that names the file, the position and the cause. */
export class SurtkitError extends Error {
  override readonly name = 'SurtkitError';
  readonly code: ErrorCode;
  /** The message without the file name and offset. */
  readonly reason: string;
  readonly file: string | undefined;
  readonly offset: number | undefined;
  /** The HTTP status, if a server's answer is the cause. */
  readonly status: number | undefined;
  /** The name of the option that is at fault, or that would help. */
  readonly option: string | undefined;

  constructor(code: ErrorCode, reason: string, { file, offset, status, option }: ErrorDetails = {}) {
    super(file === undefined ? reason : `${file}${offset === undefined ? '' : `, offset ${offset}`}: ${reason}`);
    this.code = code;
    this.reason = reason;
    this.file = file;
    this.offset = offset;
    this.status = status;
    this.option = option;
  }

  /**
   * Makes `instanceof` also recognize errors from another build of surtkit, since a program may load two.
   * @internal
   */
  static override [Symbol.hasInstance](value: unknown): boolean {
    if (this === SurtkitError && value instanceof Error && value.name === 'SurtkitError') return true;
    return super[Symbol.hasInstance](value);
  }
}

/** A byte range of an archive or index that could not be read and was skipped. */
export interface Damage {
  readonly file: string;
  readonly offset: number;
  readonly length: number;
  readonly cause: string;
  /** A range whose records were listed, but may belong to another archive that is stored inside the damaged record. */
  readonly uncertain?: { readonly offset: number; readonly length: number };
}

export const damageError = ({ cause, file, offset }: Damage): SurtkitError =>
  new SurtkitError('damaged', cause, { file, offset });

/** Turns a Node system error into a `SurtkitError` that names the file, without the error code and system call. */
export function explainSystemError(error: unknown, code: ErrorCode, file: string): Error {
  // Under Jest, Node's errors come from another realm, so `instanceof Error` cannot be used here.
  const { syscall, message, code: systemCode } = (error ?? {}) as { syscall?: string; message: string; code?: string };
  if (syscall === undefined) return error as Error;
  const reason = /^\w+: ([^,]+)/.exec(message)?.[1] ?? message;
  const isMissing = code === 'unreadable' && systemCode === 'ENOENT';
  return Object.assign(new SurtkitError(isMissing ? 'not-found' : code, reason, { file }), { cause: error });
}

export function requireInteger(
  name: string,
  value: number | undefined,
  min: number,
  max = Number.MAX_SAFE_INTEGER,
): void {
  if (value === undefined || (Number.isInteger(value) && value >= min && value <= max)) return;
  const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
  throw new SurtkitError('bad-option', `${name} must be a whole number ${range}, not ${value}`);
}

export function choose<Value>(kind: string, table: Readonly<Record<string, Value>>, name: string): Value {
  if (Object.hasOwn(table, name)) return table[name];
  throw new SurtkitError('bad-option', `unknown ${kind} "${name}"; choose from ${Object.keys(table).join(', ')}`);
}

/** Passes damage to a listener. Without one, it keeps the first damage for `throwUnreported` to throw at the end. */
export class DamageKeeper {
  #unreported: Damage | undefined;

  constructor(private readonly onDamage: ((damage: Damage) => void) | undefined) {}

  readonly report = (damage: Damage): void => {
    if (this.onDamage) this.onDamage(damage);
    else this.#unreported ??= damage;
  };

  throwUnreported(): void {
    if (this.#unreported) throw damageError(this.#unreported);
  }
}
