// What a person's claims allow, and the session that remembers them. Any gateway with the config can read it.
import { createHmac, randomUUID } from 'node:crypto';
import { Signer } from '@fastify/cookie';
import { z } from 'zod';
import { label } from '../../protocol/fields';
import { shortHash } from '../../protocol/identity';
import type { Caller, KnownSession } from '../access';
import type { OidcSettings } from './settings';

export type Claims = { sub: string } & Record<string, unknown>;

const personSchema = z.object({
  sub: z.string(),
  name: z.string(),
  matched: z.array(z.string()),
  nonce: z.string(),
});

/** A name such as `https://example.com/roles` is a claim of its own, and `realm_access.roles` lies in another. */
function claimOf(claims: Claims, name: string): unknown {
  // Some providers let anyone type any address.
  if (name === 'email' && String(claims.email_verified) === 'false') return undefined;
  const value =
    claims[name] ?? name.split('.').reduce<unknown>((within, part) => Object(within)[part], claims);
  return name === 'email' && typeof value === 'string' ? value.toLowerCase() : value;
}

const markOf = ({ claim, value }: OidcSettings['rules'][number]): string =>
  shortHash(claim, value).slice(0, 16);

export class People {
  constructor(private readonly settings: OidcSettings) {}

  /** The session holds the claims that rules asked for, and not their roles, so a changed rule reaches it. */
  openSession(claims: Claims, expiresAt: number): { cookie: string } | { refusal: 'no-name' | 'no-role' } {
    const { rules, nameClaim } = this.settings;
    const name = label.safeParse(claimOf(claims, nameClaim)).data?.normalize('NFC');
    if (!name) return { refusal: 'no-name' };
    const fitting = rules.filter(({ claim, value }) =>
      [claimOf(claims, claim)].flat().includes(claim === 'email' ? value.toLowerCase() : value),
    );
    if (!fitting.length) return { refusal: 'no-role' };
    const person = { sub: claims.sub, name, matched: [...new Set(fitting.map(markOf))], nonce: randomUUID() };
    return { cookie: this.seal('session', person, expiresAt) };
  }

  bySession(cookie: string): KnownSession | undefined {
    const opened = this.unseal('session', personSchema, cookie);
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
    return { id: shortHash('person', subject, this.settings.issuer, sub), subject, name, roles, operator };
  }

  private signer(purpose: string): Signer {
    const { issuer, clientSecret } = this.settings;
    return new Signer(createHmac('sha256', clientSecret).update(`z29c ${purpose} ${issuer}`).digest());
  }
}
