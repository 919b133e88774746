import { z } from 'zod';
import { insecureSetting, requireTls } from '../../config/insecure';
import { isLoopback } from '../../config/loopback';
import { count } from '../../config/numbers';
import { positiveDuration } from '../../protocol/duration';
import { oidcSettings } from './oidc/settings';

const address = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' });

/** The config's `gateway`. */
export const gatewaySettings = z
  .strictObject({
    host: z.string().min(1).default('127.0.0.1').describe('The address to listen on.'),
    publicUrl: address
      .refine((url) => URL.parse(url)?.pathname === '/', 'must have no path; give the gateway its own host')
      .transform((url) => new URL(url).origin)
      .optional()
      .describe('Where people reach the gateway through a proxy, with no path. With `https:`, HSTS is on.'),
    insecure: insecureSetting.describe('Allows a `publicUrl` with no TLS, on a network that you trust.'),
    temporalUi: address
      .transform((url) => url.replace(/\/$/, ''))
      .optional()
      .describe("The address of Temporal's UI, for links and for the codec."),
    /** The default is more than one gateway and a small Temporal can record. */
    requestsPerMinute: count.default(30_000).describe('The limit for each caller, in each process.'),
    session: positiveDuration.prefault('12h').describe('How long a sign-in lasts.'),
    oidc: oidcSettings.optional().describe('Signs people in with OpenID Connect. It needs `publicUrl`.'),
  })
  .refine(({ oidc, publicUrl }) => !oidc || publicUrl, {
    path: ['publicUrl'],
    error: 'is required with "oidc", since the provider sends people back there',
  })
  .check(requireTls(({ publicUrl }) => ({ publicUrl })))
  .prefault({});
export type GatewaySettings = z.output<typeof gatewaySettings>;

/** Other machines can reach it, directly or through a proxy. */
export const isExposed = ({ host, publicUrl }: Pick<GatewaySettings, 'host' | 'publicUrl'>): boolean =>
  !isLoopback(host) || publicUrl !== undefined;
