/** Options for HTTP and S3 requests. */
export interface RemoteOptions {
  /** Milliseconds without a byte before a request is tried again. Default: 30,000. */
  readonly timeout?: number;
  /** How often in a row a request may fail without progress and be tried again. Default: 4. */
  readonly retries?: number;
  /** Extra request headers. They go only to origins that the caller named, and never follow a redirect to another. */
  readonly headers?: Readonly<Record<string, string>>;
  /** A `fetch` to use for all requests in place of the built-in client. It must honour `init.redirect`. */
  readonly fetch?: (url: string, init: RequestInit) => Promise<Response>;
  readonly signal?: AbortSignal;
}
