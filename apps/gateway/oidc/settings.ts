import { z } from 'zod';
import { isInClear } from '../../../config/insecure';
import { MIN_TOKEN_CHARACTERS } from '../../../config/tokens';
import { httpUrl } from '../../../destinations/http/settings';
import { rightsSchema } from '../access';

const text = z.string().min(1);

/** The config's `gateway.oidc`. */
export const oidcSettings = z.strictObject({
  issuer: httpUrl.refine(
    (url) => !isInClear(url),
    'must be https://, or its credentials would cross the network in clear',
  ),
  clientId: text,
  clientSecret: z
    .string()
    .min(
      MIN_TOKEN_CHARACTERS,
      `must be at least ${MIN_TOKEN_CHARACTERS} characters, since it also signs sessions`,
    ),
  scope: text.default('openid email profile'),
  nameClaim: text.default('email'),
  /** Whoever the provider remembers is signed in unasked, which is safe only where nobody shares a browser. */
  trustProviderSession: z.boolean().default(false),
  rules: z
    .array(rightsSchema.extend({ claim: text.default('groups'), value: text }))
    .min(1, 'must list at least one rule, each with a value, a subject and roles'),
});
export type OidcSettings = z.output<typeof oidcSettings>;
