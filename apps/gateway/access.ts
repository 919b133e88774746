import { createHash, createHmac, randomUUID, timingSafeEqual } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import type { Config } from '../../config/config';
import { MIN_TOKEN_CHARACTERS, tokenText } from '../../config/tokens';
import { ACTION_TABLE, ACTIONS, type ActionName } from '../../protocol/action-table';
import { ROLES, type Role } from '../../protocol/api';
import { MINUTE, SECOND } from '../../protocol/duration';
import { label } from '../../protocol/fields';
import { shortHash } from '../../protocol/identity';
import { InvalidInputError, messageOf } from '../../protocol/problems';
import type { SessionName } from '../../store/sign-outs';

/** How soon a token that was rotated in its file takes effect. */
const REREAD_MS = SECOND;

const ADVICE = 'must list at least one rule, each with a token, a subject, a name and roles';
const normalised = label.transform((text) => text.normalize('NFC'));
export const rightsSchema = z.strictObject({
  subject: normalised.describe('The subject whose deliveries the caller sends and sees.'),
  roles: z
    .array(z.enum(ROLES))
    .min(1, `must hold one or more of: ${ROLES.join(', ')}`)
    .describe('What the caller may do.'),
  operator: z
    .boolean()
    .optional()
    .describe("Lets the caller decrypt every subject's payloads in Temporal's UI."),
});
const ruleSchema = rightsSchema.extend({
  token: tokenText.describe(
    'The bearer token, of at least 24 characters if other machines can reach the gateway.',
  ),
  name: normalised.describe("The name that is recorded as an action's author."),
  id: normalised.optional().describe('Who holds the token. Rules with the same `id` are one person.'),
});
export type AccessRule = z.output<typeof ruleSchema>;

/** Two rules of one holder share drafts, and cannot approve for each other. Only the operator knows if that is meant. */
const findNamesakes = (
  rules: AccessRule[],
  findHolder: (rule: AccessRule) => string,
): { index: number; message: string }[] =>
  rules.flatMap((rule, index) => {
    const holder = findHolder(rule);
    const twin = rules.findIndex(
      (other) => other !== rule && other.subject === rule.subject && findHolder(other) === holder,
    );
    if (rule.id || twin < 0) return [];
    const message = `is required, since this rule and access[${twin}] could be one person's. Add "id: ${holder}" if its token is of the one who first had that name, or else another id`;
    return { index, message };
  });

const ruleList = (rule: z.ZodType<AccessRule>): z.ZodType<AccessRule[]> =>
  z
    .array(rule, { error: ADVICE })
    .min(1, ADVICE)
    .superRefine((rules, context) => {
      rules.forEach(({ token }, index) => {
        if (rules.findIndex((rule) => rule.token === token) < index)
          context.addIssue({
            code: 'custom',
            path: [index, 'token'],
            message: 'is used twice; make another',
          });
      });
      for (const { index, message } of findNamesakes(rules, ({ id, name }) => id ?? name))
        context.addIssue({ code: 'custom', path: [index, 'id'], message });
    });

export const accessSchema = ruleList(ruleSchema);

export interface Caller {
  /** Who it is. It stays the same through a change of the name or the token. */
  id: string;
  /** `id` after its issuer. Deliveries and batches keep it, to tell their sender from an approver. */
  identity: string;
  subject: string;
  name: string;
  roles: Role[];
  /** It may have any subject's payloads decrypted. */
  operator?: boolean;
}

export type KnownSession = SessionName & { caller: Caller };

export const listAllowedActions = ({ roles }: Caller): ActionName[] =>
  ACTIONS.filter((action) => ACTION_TABLE[action].roles.some((role) => roles.includes(role)));

const hash = (text: string): Buffer => createHash('sha256').update(text).digest();
const seal = (token: string, expiresAt: number, nonce: string): string =>
  createHmac('sha256', token).update(`z29c session until ${expiresAt} as ${nonce}`).digest('base64url');

/** Knows callers by their tokens, and by sessions. A token signs its own sessions, so they end with it. */
export class Access {
  /** The sessions that were used here within the last minute, and were not signed out then. */
  readonly sessionsInUse = new LRUCache<string, true>({ max: 10_000, ttl: MINUTE });
  private readAt = Date.now();
  /** For rules that state no `id`, by subject and name. */
  private readonly holders = new Map<string, string>();
  private lookUp?: (rule: AccessRule) => Promise<string>;

  constructor(
    private rules: AccessRule[],
    private readonly reread: () => AccessRule[],
    /** Those who signed in at the company's provider. */
    private readonly people?: { bySession(cookie: string): KnownSession | undefined },
  ) {}

  /** Learns who holds the tokens whose rules state no `id`. Until then it goes by their names. */
  async identify(lookUp: (rule: AccessRule) => Promise<string>): Promise<void> {
    this.lookUp = lookUp;
    for (const rule of this.rules.filter(({ id }) => !id))
      this.holders.set(shortHash(rule.subject, rule.name), await lookUp(rule));
    const problems = findNamesakes(this.rules, (rule) => this.findHolder(rule)).map(({ index, message }) => ({
      field: `access[${index}].id`,
      message,
    }));
    if (problems.length) throw new InvalidInputError('config', problems);
  }

  byToken(token: string): Caller | undefined {
    return this.find(token, (rule) => rule.token);
  }

  /** The cookie's session, if it is genuine and in date. Only the store knows whether it was signed out. */
  bySession(cookie: string): KnownSession | undefined {
    const person = this.people?.bySession(cookie);
    if (person) return person;
    const [until, signature = '', nonce = ''] = cookie.split('.');
    const expiresAt = Number(until);
    const caller =
      expiresAt > Date.now() && this.find(signature, ({ token }) => seal(token, expiresAt, nonce));
    // Named by its signature, since the rest of a cookie can be spelt in several ways.
    return caller ? { caller, id: shortHash('session', signature), expiresAt } : undefined;
  }

  /** The nonce keeps two sign-ins of one millisecond apart. */
  openSession(token: string, expiresAt: number): string {
    const nonce = randomUUID();
    return `${expiresAt}.${seal(token, expiresAt, nonce)}.${nonce}`;
  }

  /** Compares digests, with every rule, so that the time taken says nothing of any secret. */
  private find(offered: string, secretOf: (rule: AccessRule) => string): Caller | undefined {
    const digest = hash(offered);
    const [rule, twin] = this.current().filter((each) => timingSafeEqual(digest, hash(secretOf(each))));
    // A rotation may have given two rules one token.
    if (!rule || twin) return undefined;
    const { subject, name, roles, operator } = rule;
    const id = shortHash('caller', subject, this.findHolder(rule));
    return { id, identity: `token:${id}`, subject, name, roles, operator };
  }

  private findHolder({ id, subject, name }: AccessRule): string {
    return id ?? this.holders.get(shortHash(subject, name)) ?? name;
  }

  private current(): AccessRule[] {
    if (Date.now() - this.readAt >= REREAD_MS) {
      this.readAt = Date.now();
      const known = new Set(this.rules.map(({ token }) => token));
      this.rules = this.reread();
      // Puts a rotated token on record as its holder's, since the next start may bring a new name.
      for (const rule of this.rules.filter(({ id, token }) => !id && !known.has(token)))
        this.lookUp?.(rule).catch(() => {});
    }
    return this.rules;
  }
}

const SHORT_TOKEN = `must be at least ${MIN_TOKEN_CHARACTERS} characters on a gateway that others can reach; make one with "openssl rand -hex 24"`;

/** Short tokens are for a developer's own machine, which is not `exposed`. */
const ruleFor = (exposed: boolean): z.ZodType<AccessRule> =>
  ruleSchema.refine(({ token }) => !exposed || token.length >= MIN_TOKEN_CHARACTERS, {
    path: ['token'],
    error: SHORT_TOKEN,
  });

export const readAccess = (config: Config, exposed: boolean): AccessRule[] =>
  config.written(['gateway', 'oidc']) && !config.written(['access'])
    ? []
    : config.read(['access'], ruleList(ruleFor(exposed)));

/** A rule whose token was emptied or deleted is revoked, and the others go on. */
export const rereadAccess = (
  config: Config,
  exposed: boolean,
  warn: (message: string) => void,
): AccessRule[] =>
  Object.keys(config.written(['access']) ?? []).flatMap((index) => {
    try {
      return config.read(['access', index], ruleFor(exposed));
    } catch (error) {
      warn(`an access rule is off: ${messageOf(error)}`);
      return [];
    }
  });
