// Who may read `/metrics`, at a gateway or a worker. They tell how much a company sends, and what fails.
import type { IncomingHttpHeaders } from 'node:http';
import { z } from 'zod';
import type { Config } from './config';
import { isLocalRequest } from './local-request';
import { bearerToken, isSameSecret, MIN_TOKEN_CHARACTERS, tokenText } from './tokens';

export const metricsSettings = z
  .strictObject({
    token: tokenText
      .min(
        MIN_TOKEN_CHARACTERS,
        `must be at least ${MIN_TOKEN_CHARACTERS} characters; make one with "openssl rand -hex 24"`,
      )
      .describe(
        'Prometheus sends this bearer token, of at least 24 characters. Without it, only the same machine can read `/metrics`.',
      ),
  })
  .optional();

export const METRICS_REFUSAL =
  // biome-ignore lint/suspicious/noTemplateCurlyInString: a line of the config
  'Metrics need a bearer token. Put it in the config as: metrics: { token: "${METRICS_TOKEN}" }';

/** `exposed`: other machines can reach the server. The token is read at each use, so that it can be rotated. */
export function createMetricsCheck(
  config: Config,
  { exposed }: { exposed: boolean },
): (headers: IncomingHttpHeaders) => boolean {
  const readToken = (): string | undefined => config.read(['metrics'], metricsSettings)?.token;
  // So that a mistake shows at start.
  readToken();
  return (headers) => {
    const token = readToken();
    return token ? isSameSecret(token, bearerToken(headers) ?? '') : !exposed && isLocalRequest(headers);
  };
}
