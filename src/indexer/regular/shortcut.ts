import type { Framing } from '../../archive/framing.js';
import { MemberFraming } from '../../archive/member-framing.js';
import { SkimFraming } from '../../archive/skim-framing.js';
import type { Container } from '../../archive/container.js';
import type { CaptureBuilder } from '../capture-builder.js';
import { RegularHead } from './head.js';
import { memberLister, plainLister, skimmingLister, type CaptureTaker, type RegularLister } from './lister.js';

/** The general reader must be able to come back to a record that the shortcut leaves, which a stream allows this far. */
const MAX_SIZE_IN_STREAM = 4 << 20;
/** A try that lists nothing has read a record in vain. So the pause after each doubles, up to this many records. */
const MAX_PAUSE = 256;
/** A try pays if it passes this many bytes. */
const WORTHWHILE_RUN = 16 << 10;

/** How many more records this thread reads before it is worth compiling the shortcut's patterns. */
let untilWorthwhile = 32;

/** Takes the runs of regular records off the general reader, for as long as that pays. */
export class Shortcut {
  #pause = 0;
  #waited = 0;

  private constructor(private readonly lister: RegularLister) {}

  /** There is none for ARC files and saved pages, nor for fields that only the general reader knows. */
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

  /** Is asked once before each record of the general reader. */
  isDue(): boolean {
    if (untilWorthwhile > 0) untilWorthwhile--;
    else this.#waited++;
    return this.#waited > this.#pause;
  }

  /** Lists records that start from `start` and before `end`. Returns the offset of the first that it left. */
  async run(start: number, end: number): Promise<number> {
    const next = await this.lister(start, end);
    this.#pause = next - start >= WORTHWHILE_RUN ? 0 : Math.min(MAX_PAUSE, 2 * this.#pause + 1);
    this.#waited = 0;
    return next;
  }
}
