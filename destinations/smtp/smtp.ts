import MailComposer from 'nodemailer/lib/mail-composer';
import type SMTPConnection from 'nodemailer/lib/smtp-connection';
import { redactor } from '../../config/redactor';
import { filesOf } from '../../protocol/files';
import { shortHash } from '../../protocol/identity';
import { mediaTypeOf } from '../../protocol/media-types';
import { messageOf } from '../../protocol/problems';
import { excerpt } from '../../protocol/reasons';
import type { Call, DestinationType, Outcome, Refusal, Sending } from '../adapter';
import { buildEmail, type Email, encodeText, listRecipients } from '../mail/email';
import { type MailParams, mailParams } from '../mail/params';
import type { Mailbox } from '../mailbox/mailbox';
import type { MailboxSettings } from '../mailbox/settings';
import { formatToken, TOKEN_HEADER } from '../mailbox/token';
import { blocked, refused, tryLater, unknown } from '../outcomes';
import { SignInGate } from '../sign-in-gate';
import { openProvider } from './events/providers';
import { NoTokenError, Tokens } from './oauth';
import { accountFault, isAboutMessage, isTooLarge } from './refusals';
import { type Sent, SmtpSession } from './session';
import { type SmtpSettings, smtpSettings } from './settings';

/** Enough for a code and its reason, and little enough to keep one for every recipient. */
const MAX_REPLY_CHARACTERS = 120;
/** A relay, or a proxy before it, may say this at any moment, so it is no verdict on the message. */
const CLOSING = 421;

type SMTPError = SMTPConnection.SMTPError;
type Redact = (text: string) => string;

function compose(
  email: Email,
  messageId: string,
  sending: Sending<MailParams>,
  token?: string,
): Promise<Buffer> {
  return new MailComposer({
    ...email,
    bcc: undefined,
    // nodemailer would pass on what looks encoded already, and the reader's program would decode it.
    subject: email.subject.includes('=?') ? encodeText(email.subject) : email.subject,
    messageId,
    // Prepared, or nodemailer would encode any value that holds a quotation mark.
    headers: [...(token ? [[TOKEN_HEADER, token] as const] : []), ...(email.headers ?? [])].map(
      ([key, value]) => ({
        key,
        value: { value, prepared: true, foldLines: true },
      }),
    ),
    // Not the recording's, which an outage would leave days behind. No message is repeated while in doubt.
    date: new Date(),
    // A hash of the text, so that the text cannot hold it and start a part of its own.
    baseBoundary: shortHash(sending.effectKey, email),
    attachments: filesOf(sending).map((file) => ({
      filename: file.filename,
      content: Buffer.from(file.bytes),
      contentType: mediaTypeOf(file),
    })),
    newline: 'windows',
    disableFileAccess: true,
    disableUrlAccess: true,
  })
    .compile()
    .build();
}

/** Redacted first, since half of a secret would not be recognised. */
const shorten = (reply = '', redact: Redact): string =>
  excerpt(redact(reply).replace(/[\p{Cc}\s]+/gu, ' '), MAX_REPLY_CHARACTERS);

const listRefusals = (errors: SMTPError[], redact: Redact): Refusal[] =>
  errors.map(({ recipient = '', response }) => ({ address: recipient, reply: shorten(response, redact) }));

function buildReceipt(
  messageId: string,
  { accepted, rejectedErrors = [], response }: Sent,
  redact: Redact,
): Outcome {
  return {
    status: 'accepted',
    reference: messageId,
    details: { accepted, refused: listRefusals(rejectedErrors, redact), reply: shorten(response, redact) },
    ...(rejectedErrors.length > 0 && { partial: true }),
  };
}

class DeferredError extends Error {
  override readonly name = 'DeferredError';
}

/** Sent now, a mail would never reach those whom a quota or greylisting keeps out. So it waits until all can have it. */
function holdBack(refusals: SMTPError[], leavesOutDeferred = false): void {
  const fault = refusals.find(({ response }) => accountFault(response));
  if (fault) throw fault;
  const deferral = refusals.find(({ responseCode = 0 }) => responseCode < 500);
  if (deferral && !leavesOutDeferred)
    throw new DeferredError(
      `the mail waits for ${deferral.recipient}, whom the relay defers: ${deferral.response}`,
    );
}

function classifyFailure(error: SMTPError, finished: boolean): Outcome {
  const { code, command, responseCode = 0, rejectedErrors = [] } = error;
  const message = messageOf(error);
  if (error instanceof NoTokenError) return blocked(message);
  if (error instanceof DeferredError)
    return { status: 'no-effect', kind: 'transient', message, deferred: true };
  const isVerdict =
    code === 'EMESSAGE' && responseCode >= 400 && responseCode < 600 && responseCode !== CLOSING;
  if (finished && !isVerdict) return unknown(message);

  // nodemailer itself stops a message that is larger than the relay said it takes.
  if (code === 'EMESSAGE' && !responseCode) return refused(message);
  if (responseCode < 500) return tryLater(message);
  for (const { response } of [error, ...rejectedErrors]) {
    const fault = accountFault(response);
    if (fault) return blocked(`${fault}: ${response}`);
  }
  if (code === 'EAUTH') return blocked(message);
  if (code !== 'EMESSAGE' && code !== 'EENVELOPE') return tryLater(message);
  // Only a reply to RCPT is surely about this mail. Any other must say so, or every mail might meet it alike.
  const isOwnFault = code === 'EMESSAGE' ? isAboutMessage : isTooLarge;
  return command === 'RCPT TO' || isOwnFault(error.response) ? refused(message) : blocked(message);
}

/** `RET=HDRS` keeps the document out of the report. A relay that knows no such requests is sent none. */
const reportRequest = (
  token: string,
  { successReports }: MailboxSettings,
): SMTPConnection.Envelope['dsn'] => ({
  envid: token,
  ret: 'HDRS',
  notify: successReports ? ['SUCCESS', 'FAILURE', 'DELAY'] : ['FAILURE', 'DELAY'],
});

function openMailbox(
  { mailbox: settings, relay, insecure }: SmtpSettings,
  tokens?: Tokens,
): Mailbox | undefined {
  if (!settings) return undefined;
  const { user = relay.login?.user ?? '', password } = settings;
  // Most processes that read the config open no mailbox, and never load its libraries.
  const { Mailbox } = require('../mailbox/mailbox') as typeof import('../mailbox/mailbox');
  return new Mailbox(settings, {
    user,
    ca: relay.ca,
    insecure,
    signIn: (work) =>
      tokens && !password
        ? tokens.use(user, (accessToken) => work({ user, accessToken }))
        : work({ user, pass: password ?? relay.login?.pass }),
  });
}

export const smtpDestination: DestinationType<SmtpSettings, MailParams> = {
  settings: smtpSettings,
  paramsFor: () => mailParams,
  isMail: true,
  open(settings, context) {
    const { relay, from, replyTo, oauth, events, mailbox: reports } = settings;
    const { user = '', pass = '' } = relay.login ?? {};
    const base64 = (text: string): string => Buffer.from(text).toString('base64');
    // A relay that does not understand a login may quote it as it was sent.
    const secrets = [
      pass,
      pass && base64(`\0${user}\0${pass}`),
      oauth?.clientSecret,
      oauth?.refreshToken,
      reports?.password,
    ].flatMap((secret) => secret || []);
    const redact = redactor([...context.secrets, ...secrets]);
    const tokens = oauth && new Tokens(oauth, context.vault);
    const signedIn = <Result>(
      work: (accessToken: string | undefined, hide: Redact) => Promise<Result>,
    ): Promise<Result> => (tokens ? tokens.use(user, work) : work(undefined, String));
    // A refused token locks no account, and the next call may hold a newer one.
    const gate =
      pass && !tokens ? new SignInGate((error) => (error as SMTPError).code === 'EAUTH') : undefined;
    const mailbox = openMailbox(settings, tokens);
    const provider = events && openProvider(events);
    const formatMessageId = (effectKey: string): string => `<${effectKey}@${from.address.split('@').at(-1)}>`;

    async function trySignIn(call: Call): Promise<string> {
      await signedIn((accessToken) => new SmtpSession(relay, call, accessToken).tryOut());
      return user
        ? `signed in as ${user}${tokens ? ', with OAuth' : ''}`
        : 'the relay answers, and no user is set';
    }

    return {
      endpoint: `${relay.tls === 'implicit' ? 'smtps' : 'smtp'}://${relay.host}:${relay.port}`,
      fingerprint: { from, replyTo },
      secrets,
      ownReferences: true,
      claimsItself: true,
      reportWaitMs: events ? Math.max(events.wait, reports?.wait ?? 0) : reports?.wait,
      mailbox,
      readEvent: provider?.readEvent,
      checks: (relay.login || mailbox) && {
        'sign-in': trySignIn,
        ...(mailbox && { mailbox: (call) => mailbox.check(call) }),
      },
      lookup:
        reports?.sent && mailbox
          ? ({ effectKey }, call) => mailbox.findSent(formatMessageId(effectKey), call)
          : undefined,
      async send(sending, call) {
        const { effectKey, reportSecret } = sending;
        const email = buildEmail(settings, sending);
        const messageId = formatMessageId(effectKey);
        const token = reportSecret && formatToken(effectKey, reportSecret);
        const envelope = {
          from: (reports?.address ?? from).address,
          to: listRecipients(email),
          dsn: token && reports ? reportRequest(token, reports) : undefined,
        };
        // Not through nodemailer, which would respell and fold what the provider must read.
        const marks = (token && provider?.mark(effectKey, token)) || [];
        const message = Buffer.concat([
          Buffer.from(marks.map((line) => `${line}\r\n`).join('')),
          await compose(email, messageId, sending, token),
        ]);
        let session: SmtpSession | undefined;
        try {
          return await signedIn(async (accessToken, hide) => {
            session = new SmtpSession(relay, call, accessToken, gate);
            const hideAll: Redact = (text) => hide(redact(text));
            const sent = await session.submit({
              envelope,
              message,
              vet: (refusals) => holdBack(refusals, sending.leavesOutDeferred),
              claim: (refusals) => call.claim(listRefusals(refusals, hideAll)),
            });
            return session.finished
              ? buildReceipt(messageId, sent, hideAll)
              : tryLater('the relay answered out of turn');
          });
        } catch (error) {
          return classifyFailure(error as SMTPError, session?.finished ?? false);
        }
      },
    };
  },
};
