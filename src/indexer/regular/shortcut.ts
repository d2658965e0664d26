import type { Framing } from '../../archive/framing.js';
import { MemberFraming } from '../../archive/member-framing.js';
import { SkimFraming } from '../../archive/skim-framing.js';
import type { Container } from '../../archive/container.js';
import type { CaptureBuilder } from '../capture-builder.js';
import { RegularHead } from './head.js';
import { memberLister, plainLister, skimmingLister, type CaptureTaker, type RegularLister } from './lister.js';

/** The largest record that the shortcut tries in a stream, so that the general reader can still go back to it. */
const MAX_SIZE_IN_STREAM = 4 << 20;
/** After each unprofitable try, the shortcut pauses for twice as many records as before, up to this many. */
const MAX_PAUSE = 256;
/** A try of the shortcut is profitable if it advances by at least this many bytes. */
const WORTHWHILE_RUN = 16 << 10;

/** How many more records this thread reads before it is worth compiling the shortcut's patterns. */
let untilWorthwhile = 32;

/** Lists runs of regular records in place of the general reader, for as long as that is faster. */
export class Shortcut {
  #pause = 0;
  #waited = 0;

  private constructor(private readonly lister: RegularLister) {}

  /** Returns `undefined` for ARC files and saved pages, and if extra fields are asked for. */
  static for(
    framing: Framing,
    { container, filename }: { readonly container: Container; readonly filename: string },
    builder: CaptureBuilder,
    taker: CaptureTaker,
  ): Shortcut | undefined {
    if (!builder.hasOnlyStandardFields) return undefined;
    const { window } = framing;
    const skims = framing instanceof SkimFraming;
    const head = new RegularHead(builder, filename, skims, window.isStream ? MAX_SIZE_IN_STREAM : Infinity);
    if (skims) return new Shortcut(skimmingLister(window, head, taker));
    if (framing instanceof MemberFraming) return new Shortcut(memberLister(window, framing.codec, head, taker));
    return container === 'warc' ? new Shortcut(plainLister(window, head, taker)) : undefined;
  }

  /** Whether to try the shortcut now. Call this once before each record that the general reader takes. */
  isDue(): boolean {
    if (untilWorthwhile > 0) untilWorthwhile--;
    else this.#waited++;
    return this.#waited > this.#pause;
  }

  /** Lists the regular records that start in `[start, end)`. Returns the offset of the first that it did not list. */
  async run(start: number, end: number): Promise<number> {
    const next = await this.lister(start, end);
    this.#pause = next - start >= WORTHWHILE_RUN ? 0 : Math.min(MAX_PAUSE, 2 * this.#pause + 1);
    this.#waited = 0;
    return next;
  }
}
