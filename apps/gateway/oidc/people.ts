// The session of a person who signed in at the provider. Any gateway with the config can read it.
import { createHmac, randomUUID } from 'node:crypto';
import { Signer } from '@fastify/cookie';
import { z } from 'zod';
import { shortHash } from '../../../protocol/identity';
import type { Caller, KnownSession } from '../access';
import { type Account, matchRules, type OidcRule, type Refusal } from './claims';
import type { OidcSettings } from './settings';

const personSchema = z.object({
  sub: z.string(),
  name: z.string(),
  matched: z.array(z.string()),
  nonce: z.string(),
});

const markOf = ({ claim, value }: OidcRule): string => shortHash(claim, value).slice(0, 16);

export class People {
  constructor(private readonly settings: OidcSettings) {}

  /** The session holds the claims that rules asked for, and not their roles, so a changed rule reaches it. */
  openSession(account: Account, expiresAt: number): { cookie: string } | Refusal {
    const match = matchRules(this.settings, account);
    if ('refusal' in match) return match;
    const matched = [...new Set(match.fitting.map(markOf))];
    const person = { sub: account.idToken.sub, name: match.name, matched, nonce: randomUUID() };
    return { cookie: this.seal('person', person, expiresAt) };
  }

  bySession(cookie: string): KnownSession | undefined {
    const opened = this.unseal('person', personSchema, cookie);
    const caller = opened && this.callerOf(opened.value);
    return caller && { caller, id: shortHash('session', opened.value.nonce), expiresAt: opened.expiresAt };
  }

  /** Signed, and not secret. */
  seal(purpose: string, value: object, expiresAt: number): string {
    return this.signer(purpose).sign(Buffer.from(JSON.stringify({ value, expiresAt })).toString('base64url'));
  }

  unseal<Value>(
    purpose: string,
    schema: z.ZodType<Value>,
    cookie = '',
  ): { value: Value; expiresAt: number } | undefined {
    const { valid, value } = this.signer(purpose).unsign(cookie);
    if (!valid) return undefined;
    const opened = z
      .object({ value: schema, expiresAt: z.number() })
      .safeParse(JSON.parse(Buffer.from(value, 'base64url').toString())).data;
    return opened && opened.expiresAt > Date.now() ? opened : undefined;
  }

  /** The first rule that fits gives the subject, and all of that subject's give the roles. */
  private callerOf({ sub, name, matched }: z.output<typeof personSchema>): Caller | undefined {
    const fitting = this.settings.rules.filter((rule) => matched.includes(markOf(rule)));
    const subject = fitting[0]?.subject;
    if (!subject) return undefined;
    const roles = [...new Set(fitting.flatMap((rule) => (rule.subject === subject ? rule.roles : [])))];
    const operator = fitting.some((rule) => rule.operator) || undefined;
    const { issuer } = this.settings;
    const id = shortHash('person', subject, issuer, sub);
    return {
      id,
      identity: `${shortHash('issuer', issuer).slice(0, 8)}:${id}`,
      subject,
      name,
      roles,
      operator,
    };
  }

  private signer(purpose: string): Signer {
    const { issuer, clientSecret } = this.settings;
    return new Signer(createHmac('sha256', clientSecret).update(`z29c ${purpose} ${issuer}`).digest());
  }
}
