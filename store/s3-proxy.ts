import type { S3ClientConfig } from '@aws-sdk/client-s3';
import { EnvHttpProxyAgent } from 'undici';
import type { Proxies } from '../config/proxy';
import { createRequestHandler } from '../config/s3-bucket';

/** The SDK's own handler knows no proxy. Like that one, this keeps its connections open. */
export function proxiedHandler(proxies: Proxies, silenceMs: number): S3ClientConfig['requestHandler'] {
  const agent = new EnvHttpProxyAgent({ ...proxies, headersTimeout: silenceMs, bodyTimeout: silenceMs });
  return createRequestHandler(({ url, ...request }, signal) =>
    agent
      .request({ ...request, origin: url.origin, path: url.pathname + url.search, signal })
      .catch((error: Error) => {
        // The SDK repeats a request only for errors that it knows by name.
        throw signal?.aborted ? error : Object.assign(new Error(error.message), { name: 'TimeoutError' });
      }),
  );
}
