import { SurtkitError } from '../../core/errors.js';
import type { RemoteOptions } from '../../core/remote-options.js';
import { HttpClient } from '../../http/client.js';
import type { Transport } from '../../http/transport.js';
import { HttpSource } from '../../source/http.js';
import { displayName } from '../../source/location.js';

export const wholeServerError = (file: string): SurtkitError =>
  new SurtkitError('unsupported', 'a server cannot be read as a whole; look up a URL or a domain in it', { file });

/** What Node opens for a server. It brings Node's transport, and refuses whatever takes the server for a file. */
export class ServerSource extends HttpSource {
  constructor(
    location: string,
    options: RemoteOptions,
    readonly transport: Transport,
  ) {
    super({ name: displayName(location), url: location }, new HttpClient(options, transport));
  }

  override read(): Promise<never> {
    return Promise.reject(wholeServerError(this.name));
  }
}
