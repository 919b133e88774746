import { z } from 'zod';
import { isInClear } from '../../../config/insecure';
import { MIN_TOKEN_CHARACTERS } from '../../../config/tokens';
import { httpUrl } from '../../../destinations/http/settings';
import { rightsSchema } from '../access';

const text = z.string().min(1);

/** The config's `gateway.oidc`. */
export const oidcSettings = z.strictObject({
  issuer: httpUrl
    .refine((url) => !isInClear(url), 'must be https://, or its credentials would cross the network in clear')
    .describe("The provider's issuer URL."),
  clientId: text.describe("The client's ID at the provider."),
  clientSecret: z
    .string()
    .min(
      MIN_TOKEN_CHARACTERS,
      `must be at least ${MIN_TOKEN_CHARACTERS} characters, since it also signs sessions`,
    )
    .describe("The client's secret, of at least 24 characters, since it also signs sessions."),
  scope: text
    .default('openid email profile')
    .describe('The scopes to ask for. Some providers need `groups` too.'),
  nameClaim: text.default('email').describe("The claim that is shown as an action's author."),
  trustProviderSession: z
    .boolean()
    .default(false)
    .describe(
      'Signs in whoever the provider remembers, without asking. It is safe only where nobody shares a browser.',
    ),
  rules: z
    .array(
      rightsSchema.extend({
        claim: text
          .default('groups')
          .describe(
            'The claim to test, a text or a list. Dots name a nested one, as in `realm_access.roles`.',
          ),
        value: text.describe('The rule fits a person whose claim has this value.'),
      }),
    )
    .min(1, 'must list at least one rule, each with a value, a subject and roles')
    .describe('A list of rules that say who may sign in.'),
});
export type OidcSettings = z.output<typeof oidcSettings>;
