// A mailbox over IMAP. Folders are opened read-only, so no mail is changed, moved or marked as read.
import { Semaphore } from 'async-mutex';
import { ImapFlow } from 'imapflow';
import { isLoopback } from '../../config/loopback';
import { MINUTE } from '../../protocol/duration';
import { messageOf } from '../../protocol/problems';
import type { Call, Finding, IncomingReport, MailboxPlace, ReportMailbox } from '../adapter';
import { SignInGate } from '../sign-in-gate';
import { MAX_MAIL_BYTES, readReport } from './read-report';
import type { MailboxSettings } from './settings';
import { identifyMail } from './token';

const MAILS_AT_ONCE = 50;
/** Mails with no body that are asked for again at each reading. They must fit one command. */
const MAX_UNREAD = 500;
/** Servers lock an account after a few wrong passwords in a short time. */
const FIRST_SIGN_IN_REST_MS = 5 * MINUTE;
const TIMEOUT_MS = MINUTE;
/** Servers allow an account about ten connections, which all workers share. */
const PARALLEL_LOOK_UPS = 2;
const USUAL_PORTS: Record<string, number> = { 'imap:': 143, 'imaps:': 993 };

export interface Login {
  user: string;
  pass?: string;
  accessToken?: string;
}

export interface Account {
  user: string;
  ca?: string;
  insecure?: boolean;
  signIn<Result>(work: (login: Login) => Promise<Result>): Promise<Result>;
}

/** imapflow's own message for a refusal is "Command failed". */
const explained = (error: unknown): Error =>
  new Error([messageOf(error), (error as { responseText?: string }).responseText].filter(Boolean).join(': '));

function isWrongPassword(error: unknown): boolean {
  const { authenticationFailed, serverResponseCode } = error as Record<string, unknown>;
  return Boolean(authenticationFailed) && serverResponseCode !== 'UNAVAILABLE';
}

/** By UID, those that the server returns. It may leave a mail out, give it no body, or refuse the whole list for one. */
async function fetchSources(client: ImapFlow, uids: number[]): Promise<Map<number, Buffer>> {
  const mails = await client
    .fetchAll(uids, { source: { maxLength: MAX_MAIL_BYTES } }, { uid: true })
    .catch(() => undefined);
  if (!client.usable) throw new Error('the connection closed');
  const sources = new Map(mails?.flatMap(({ uid, source }) => (source?.length ? [[uid, source]] : [])));
  for (const uid of !mails && uids.length > 1 ? uids : []) {
    const source = (await fetchSources(client, [uid])).get(uid);
    if (source) sources.set(uid, source);
  }
  return sources;
}

async function readReports(source: Uint8Array): Promise<IncomingReport[]> {
  const { results = [], about = '', isForwarded } = (await readReport(source)) ?? {};
  const { effectKey, secret } = identifyMail(about) ?? {};
  const unsigned = isForwarded ? {} : { secret };
  return effectKey ? results.map((said) => ({ ...said, effectKey, unsigned })) : [];
}

export class Mailbox implements ReportMailbox {
  readonly identity: string;
  readonly everyMs: number;
  private readonly lookUps = new Semaphore(PARALLEL_LOOK_UPS);
  private readonly gate = new SignInGate(isWrongPassword, FIRST_SIGN_IN_REST_MS);

  constructor(
    private readonly settings: MailboxSettings,
    private readonly account: Account,
  ) {
    this.identity = [settings.url.host, account.user, settings.reports].join('\n');
    this.everyMs = settings.every;
  }

  async *read(last: MailboxPlace | undefined, since: Date): ReturnType<ReportMailbox['read']> {
    const client = await this.connect();
    try {
      const uidValidity = String(
        (await client.mailboxOpen(this.settings.reports, { readOnly: true })).uidValidity,
      );
      const { uid: after = 0, unread: owed = [] } = last?.uidValidity === uidValidity ? last : {};
      // A range that ends in * holds the newest mail even if that is below its start.
      const uids = (
        await search(client, after ? { uid: [...owed, `${after + 1}:*`].join() } : { since })
      ).filter((uid) => uid > after || owed.includes(uid));
      if (!uids.length && (owed.length || last?.uidValidity !== uidValidity))
        yield { mails: 0, reports: [], place: { uidValidity, uid: after } };
      const missed: number[] = [];
      for (let from = 0; from < uids.length; from += MAILS_AT_ONCE) {
        const some = uids.slice(from, from + MAILS_AT_ONCE);
        const sources = await fetchSources(client, some);
        missed.push(...some.filter((uid) => !sources.has(uid)));
        if (missed.length > MAX_UNREAD)
          throw new Error(`the server returns no body for ${missed.length} mails`);
        const reports: IncomingReport[] = [];
        for (const source of sources.values()) reports.push(...(await readReports(source)));
        const unread = [...missed, ...uids.slice(from + MAILS_AT_ONCE).filter((uid) => uid <= after)];
        const place = { uidValidity, uid: Math.max(after, ...some), ...(unread.length && { unread }) };
        yield { mails: sources.size, reports, place };
      }
    } catch (error) {
      throw explained(error);
    } finally {
      client.close();
    }
  }

  findSent(messageId: string, call: Call): Promise<Finding> {
    return this.lookUps.runExclusive(() =>
      this.within(call, async (client) => {
        await client.mailboxOpen(this.settings.sent ?? '', { readOnly: true });
        // Microsoft 365 gives the mail an ID of its own, and keeps ours in the second of these.
        const names = ['message-id', 'x-microsoft-original-message-id'];
        const found = await search(client, { or: names.map((name) => ({ header: { [name]: messageId } })) });
        return found.length ? { status: 'found', reference: messageId } : { status: 'absent' };
      }),
    );
  }

  check(call: Call): Promise<string> {
    return this.within(call, async (client) => {
      const counts: string[] = [];
      for (const folder of [this.settings.reports, this.settings.sent ?? []].flat()) {
        const opened = await client.mailboxOpen(folder, { readOnly: true }).catch(async () => {
          const names = (await client.list()).map(({ path }) => path);
          throw new Error(`there is no folder "${folder}"; use one of: ${names.join(', ')}`);
        });
        counts.push(`${folder} holds ${opened.exists}`);
      }
      return `signed in as ${this.account.user}; ${counts.join(', ')}`;
    });
  }

  private async within<Result>(
    { signal }: Call,
    work: (client: ImapFlow) => Promise<Result>,
  ): Promise<Result> {
    signal.throwIfAborted();
    const client = await this.connect();
    const close = (): void => client.close();
    signal.addEventListener('abort', close);
    try {
      return await work(client);
    } catch (error) {
      throw explained(error);
    } finally {
      signal.removeEventListener('abort', close);
      close();
    }
  }

  private connect(): Promise<ImapFlow> {
    const { protocol, hostname, port } = this.settings.url;
    const secure = protocol === 'imaps:';
    const isRemote = !isLoopback(hostname);
    const signingIn = this.account.signIn(async (auth) => {
      const client = new ImapFlow({
        host: hostname.replace(/^\[(.*)\]$/, '$1'),
        port: Number(port) || USUAL_PORTS[protocol] || 0,
        secure,
        // Left out, it is used if the server offers it.
        doSTARTTLS: secure || (this.account.insecure && isRemote) ? undefined : isRemote,
        tls: { ca: this.account.ca },
        auth,
        logger: false,
        disableAutoIdle: true,
        connectionTimeout: TIMEOUT_MS,
        socketTimeout: TIMEOUT_MS,
      });
      // The call that is under way fails with the same error.
      client.on('error', () => {});
      // A refused token locks no account.
      await (auth.pass ? this.gate.pass(() => client.connect()) : client.connect()).catch(
        (error: unknown) => {
          client.close();
          throw error;
        },
      );
      return client;
    });
    return signingIn.catch((error: unknown) => Promise.reject(explained(error)));
  }
}

/** imapflow answers a failed search with `false`, which must not pass for an empty one. */
async function search(client: ImapFlow, query: Parameters<ImapFlow['search']>[0]): Promise<number[]> {
  const uids = await client.search(query, { uid: true });
  if (!Array.isArray(uids)) throw new Error('the server refused the search');
  return uids.sort((a, b) => a - b);
}
