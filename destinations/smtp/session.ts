import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import SMTPConnection, { type SMTPConnectionEnvelope } from 'nodemailer/lib/smtp-connection';
import XOAuth2 from 'nodemailer/lib/xoauth2';
import { formatDuration, HOUR, MINUTE } from '../../protocol/duration';
import type { Call } from '../adapter';
import type { SignInGate } from '../sign-in-gate';
import type { Relay } from './settings';

/** For connecting, TLS and the login. The destination's own timeout is sized for the far slower last reply. */
const SETUP_TIMEOUT_MS = MINUTE;
/** Small pieces, so that the claim waits until the socket has taken the whole message. */
const CHUNK_BYTES = 64 * 1024;

export type Sent = SMTPConnection.SentMessageInfo;
/** nodemailer notes the replies to RCPT on the envelope that it is given. */
type TrackedEnvelope = SMTPConnection.Envelope & Partial<Pick<SMTPConnectionEnvelope, 'rejectedErrors'>>;

export interface Submission {
  envelope: SMTPConnection.Envelope;
  message: Buffer;
  /** Hears which recipients the relay refused. If it throws, the message is not sent. */
  vet(refusals: SMTPConnection.SMTPError[]): void;
  claim(refusals: SMTPConnection.SMTPError[]): Promise<void>;
}

/** One message on a connection of its own. A relay acts only on the final dot, so the claim is made there. */
export class SmtpSession {
  /** The final dot may have been written. Until then, no failure can have had an effect. */
  finished = false;
  private socket?: Socket;
  private connection?: SMTPConnection;
  private closed = false;
  private fail: (error: unknown) => void = () => {};

  constructor(
    private readonly relay: Relay,
    private readonly call: Call,
    private readonly accessToken?: string,
    private readonly gate?: SignInGate,
  ) {}

  submit(submission: Submission): Promise<Sent> {
    return this.within((connection) => this.send(connection, submission));
  }

  /** Connects and signs in, and sends nothing. */
  tryOut(): Promise<void> {
    return this.within(async () => {});
  }

  private async within<Result>(work: (connection: SMTPConnection) => Promise<Result>): Promise<Result> {
    const { signal } = this.call;
    signal.throwIfAborted();
    const failure = new Promise<never>((_, reject) => {
      this.fail = reject;
    });
    const abort = (): void => this.fail(signal.reason);
    signal.addEventListener('abort', abort);
    const slow = new Error(`the relay was not ready within ${formatDuration(SETUP_TIMEOUT_MS)}`);
    const setUpTimer = setTimeout(() => this.fail(slow), SETUP_TIMEOUT_MS);
    const setUp = (): Promise<SMTPConnection> => Promise.race([failure, this.setUp()]);
    try {
      const connection = await Promise.race([failure, this.gate?.pass(setUp) ?? setUp()]);
      clearTimeout(setUpTimer);
      const result = await Promise.race([failure, work(connection)]);
      connection.quit();
      return result;
    } finally {
      this.closed = true;
      clearTimeout(setUpTimer);
      signal.removeEventListener('abort', abort);
      this.connection?.close();
      // Not a graceful end, which would go on sending what is buffered after we have reported.
      this.socket?.destroy();
    }
  }

  private async setUp(): Promise<SMTPConnection> {
    if (this.closed) throw new Error('the call ended while it waited to sign in');
    const { host, port, tls, ca, helo, login } = this.relay;
    // Our own socket, since nodemailer's resolver asks DNS before it reads the hosts file.
    this.socket = connect({ host, port }).on('error', this.fail);
    await once(this.socket, 'connect');
    const connection = new SMTPConnection({
      connection: this.socket,
      host,
      port,
      name: helo,
      secure: tls === 'implicit',
      requireTLS: tls === 'required',
      opportunisticTLS: tls === 'optional',
      tls: { ca, rejectUnauthorized: tls !== 'optional' || Boolean(ca) },
      // Longer than any timeout of a destination, so that only that one applies.
      socketTimeout: HOUR,
      greetingTimeout: SETUP_TIMEOUT_MS,
    });
    this.connection = connection;
    connection.on('error', this.fail);
    // Later, so that the error or the reply which came with the close is heard first.
    connection.on('end', () => setImmediate(this.fail, new Error('the relay closed the connection')));
    await promisify(connection.connect).call(connection);
    const { accessToken } = this;
    const auth =
      login && accessToken
        ? { user: login.user, oauth2: new XOAuth2({ user: login.user, accessToken }) }
        : login;
    if (auth) await promisify(connection.login).call(connection, { ...auth });
    return connection;
  }

  private send(connection: SMTPConnection, submission: Submission): Promise<Sent> {
    const tracked: TrackedEnvelope = { ...submission.envelope, size: submission.message.length };
    const body = Readable.from(this.streamMessage(submission, tracked), { objectMode: false });
    return new Promise((resolve, reject) => {
      connection.send(tracked, body, (error, sent) => {
        // An answer that comes before the dot must stop it from following.
        this.closed = true;
        if (error) reject(error);
        else resolve(sent);
      });
    });
  }

  /** First read after the relay's go-ahead. When it ends, nodemailer writes the dot. */
  private async *streamMessage(
    { message, vet, claim }: Submission,
    envelope: TrackedEnvelope,
  ): AsyncIterable<Buffer> {
    const { rejectedErrors = [] } = envelope;
    vet(rejectedErrors);
    for (let start = 0; start < message.length; start += CHUNK_BYTES) {
      yield message.subarray(start, start + CHUNK_BYTES);
    }
    await claim(rejectedErrors);
    if (this.closed || !this.socket?.writable) throw new Error('the relay closed the connection');
    this.finished = true;
  }
}
