/**
 * `damage` is bytes that cannot be read or fail a checksum, and `format` a departure from the format that lost nothing.
 * `manifest` is a WACZ that differs from what its `datapackage.json` says.
 */
export type FindingKind = 'damage' | 'digest' | 'header' | 'format' | 'manifest' | 'index';

/** One thing that is wrong with an archive, a package or an index. */
export interface VerifyFinding {
  readonly kind: FindingKind;
  readonly file: string;
  /** In bytes from the start of the file, unless the finding is of the whole file. */
  readonly offset?: number;
  readonly url?: string;
  readonly cause: string;
}

/** A count of things of one kind that could not be checked, and the file that had the first. */
export interface Unchecked {
  /** The kind in words, such as `a signature`. */
  readonly what: string;
  readonly count: number;
  readonly file: string;
}

/** Counts what could not be checked, by its kind. */
export class UncheckedCounter {
  readonly #byKind = new Map<string, Unchecked>();

  add(what: string, file: string, count = 1): void {
    const first = this.#byKind.get(what);
    this.#byKind.set(what, { what, count: (first?.count ?? 0) + count, file: first?.file ?? file });
  }

  get all(): Unchecked[] {
    return [...this.#byKind.values()];
  }
}

/** Where the checks of a job put their results. */
export interface Verdicts {
  readonly report: (finding: VerifyFinding) => Promise<void>;
  readonly unchecked: UncheckedCounter;
}
