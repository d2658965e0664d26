/** How to talk to servers. */
export interface RemoteOptions {
  /** Milliseconds without a byte before a request is tried again. Default: 30,000. */
  readonly timeout?: number;
  /** How often in a row a request may fail without progress and be tried again. Default: 4. */
  readonly retries?: number;
  /** Sent only to the origins of the locations that the caller named, and not along a redirect to another origin. */
  readonly headers?: Readonly<Record<string, string>>;
  /** Makes every request, in place of the built-in way. It must honour `init.redirect`. */
  readonly fetch?: (url: string, init: RequestInit) => Promise<Response>;
  readonly signal?: AbortSignal;
}
