import type { S3ClientConfig } from '@aws-sdk/client-s3';
import { EnvHttpProxyAgent } from 'undici';
import type { Proxies } from '../config/proxy';
import { headersOf, type SignedRequest, urlOf } from '../config/s3-bucket';

/** The SDK's own handler knows no proxy. Like that one, this keeps its connections open. */
export function proxiedHandler(proxies: Proxies, silenceMs: number): S3ClientConfig['requestHandler'] {
  const agent = new EnvHttpProxyAgent({ ...proxies, headersTimeout: silenceMs, bodyTimeout: silenceMs });
  return {
    async handle(request: SignedRequest, { abortSignal: signal }: { abortSignal?: AbortSignal } = {}) {
      const { method, headers, body } = request;
      const { origin, pathname, search } = urlOf(request);
      const reply = await agent
        .request({ origin, path: pathname + search, method, headers, body, signal })
        .catch((error: Error) => {
          // The SDK repeats a request only for errors that it knows by name.
          throw signal?.aborted ? error : Object.assign(new Error(error.message), { name: 'TimeoutError' });
        });
      return { response: { statusCode: reply.statusCode, headers: headersOf(reply), body: reply.body } };
    },
  };
}
