// Which rules a person's claims fit.
import type { SignInRefusal } from '../../../protocol/api';
import { label } from '../../../protocol/fields';
import type { OidcSettings } from './settings';

export type Claims = Record<string, unknown>;
export type OidcRule = OidcSettings['rules'][number];

export interface Account {
  idToken: Claims & { sub: string };
  /** `refused`: the provider has a user-info endpoint, which would not take its own token. */
  userInfo?: Claims | 'refused';
}

export interface Refusal {
  refusal: SignInRefusal;
  /** For the log. */
  cause: string;
}

/** A name such as `https://example.com/roles` is a claim of its own, and `realm_access.roles` lies in another. */
const lookUp = (claims: Claims, name: string): unknown =>
  claims[name] ?? name.split('.').reduce<unknown>((within, part) => Object(within)[part], claims);

/** Nothing when the provider does not say. Entra says it in `xms_edov`, and Cognito as a text. */
function isVerified(sources: Claims[], address: unknown): boolean | undefined {
  const said = sources
    .filter(({ email = address }) => String(email).toLowerCase() === address)
    .flatMap(({ email_verified, xms_edov }) => email_verified ?? xms_edov ?? []);
  return said.length ? said.every((value) => String(value) === 'true') : undefined;
}

export function matchRules(
  { rules, nameClaim }: Pick<OidcSettings, 'rules' | 'nameClaim'>,
  { idToken, userInfo = {} }: Account,
): { name: string; fitting: OidcRule[] } | Refusal {
  const sources = userInfo === 'refused' ? [idToken] : [idToken, userInfo];
  const read = (claim: string): unknown => {
    const value = sources.map((each) => lookUp(each, claim)).find((each) => each !== undefined);
    return claim === 'email' && typeof value === 'string' ? value.toLowerCase() : value;
  };
  const verified = isVerified(sources, read('email'));
  const matching = rules.filter(({ claim, value }) =>
    [read(claim)].flat().includes(claim === 'email' ? value.toLowerCase() : value),
  );
  // Some providers let anyone type any address.
  const fitting = matching.filter(({ claim }) => claim !== 'email' || verified);

  /** Why the provider may have left out a claim that the person has. */
  function explainGap(claim: string): Refusal | undefined {
    if (read(claim) !== undefined) return undefined;
    if (Object(idToken._claim_names)[claim] || (claim === 'groups' && idToken.hasgroups))
      return {
        refusal: 'too-many-groups',
        cause: `"${claim}" was too long for the ID token; have the provider send only the groups that are assigned to this application, or use its roles`,
      };
    if (userInfo !== 'refused') return undefined;
    return {
      refusal: 'provider',
      cause: `the ID token lacks "${claim}", and the user-info endpoint refused the access token; put the claim into the ID token`,
    };
  }

  // The first rule that fits gives the subject, so none before it may be in doubt for another.
  const [first] = fitting;
  const gap = rules
    .slice(0, first && rules.indexOf(first))
    .filter(({ subject }) => subject !== first?.subject)
    .map(({ claim }) => explainGap(claim))
    .find(Boolean);
  if (gap) return gap;

  const shown = nameClaim === 'email' && verified === false ? undefined : read(nameClaim);
  const name = label.safeParse(shown).data?.normalize('NFC');
  if (!name)
    return explainGap(nameClaim) ?? { refusal: 'no-name', cause: `"${nameClaim}" is missing or unverified` };
  if (first) return { name, fitting };
  return matching.length
    ? {
        refusal: 'unverified',
        cause: 'a rule names the address, but neither "email_verified" nor "xms_edov" is true',
      }
    : { refusal: 'no-role', cause: 'no rule fits' };
}
