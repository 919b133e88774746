// Beyond loopback, nothing goes without TLS unless the operator says so.
import { z } from 'zod';
import { isLoopback } from './loopback';

export const insecureSetting = z
  .boolean()
  .optional()
  .describe('Allows a connection with no TLS beyond loopback, on a network that you trust.');

export const INSECURE_ADVICE = 'if you trust the network, add "insecure: true"';

export function isInClear(text = ''): boolean {
  const url = URL.parse(text);
  return url?.protocol === 'http:' && !isLoopback(url.hostname);
}

/** A check of settings that have `insecure`. `urls` gives each address that they connect to, by its field. */
export const requireTls = <Settings extends { insecure?: boolean }>(
  urls: (settings: Settings) => Record<string, string | undefined>,
): z.core.$ZodCheck<Settings> =>
  z.superRefine((settings: Settings, context) => {
    if (settings.insecure) return;
    for (const [field, url] of Object.entries(urls(settings))) {
      if (!isInClear(url)) continue;
      const beside = field.includes('.') ? '"type"' : `"${field}"`;
      const message = `must be https://, or data and credentials would cross the network in clear; ${INSECURE_ADVICE} beside ${beside}`;
      context.addIssue({ code: 'custom', path: field.split('.'), message });
    }
  });
