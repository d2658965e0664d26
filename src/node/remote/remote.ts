import type { RemoteOptions } from '../../core/remote-options.js';
import { HttpClient } from '../../http/client.js';
import { HttpSource } from '../../source/http.js';
import { displayName } from '../../source/location.js';
import { listS3, s3Object } from './s3.js';
import { nodeTransport } from './transport.js';

/** An HTTP client for Node, which obeys proxy settings and does not decompress response bodies. */
export const nodeClient = (options: RemoteOptions): HttpClient => new HttpClient(options, nodeTransport);

export function openRemote(location: string, options: RemoteOptions): HttpSource {
  const resource = location.startsWith('s3:') ? s3Object(location) : { name: displayName(location), url: location };
  return new HttpSource(resource, nodeClient(options));
}

export const listRemote = (folder: string, options: RemoteOptions): Promise<string[]> =>
  listS3(folder, nodeClient(options));
