import MailComposer from 'nodemailer/lib/mail-composer';
import { encodeWord } from 'nodemailer/lib/mime-funcs';
import type SMTPConnection from 'nodemailer/lib/smtp-connection';
import { shortHash } from '../../protocol/identity';
import { messageOf } from '../../protocol/problems';
import { excerpt } from '../../protocol/reasons';
import type { DestinationType, Outcome, Sending } from '../adapter';
import { type Letter, letterOf } from '../mail/letter';
import { type MailParams, mailParams } from '../mail/params';
import { blocked, refused, tryLater } from '../outcomes';
import { type Sent, SmtpSession } from './session';
import { type SmtpSettings, smtpSettings } from './settings';

/** Enough for a code and its reason, and little enough to keep one for every recipient. */
const MAX_REPLY_CHARACTERS = 120;
/** nodemailer's own choice, which keeps a header's line under 78. */
const ENCODED_WORD_CHARACTERS = 52;
/** The relay wants a login, a better one, or TLS first. */
const LOGIN_CODES = [530, 534, 535, 538];
/** A relay, or a proxy before it, may say this at any moment, so it is no verdict on the message. */
const CLOSING = 421;
const TOO_LARGE = 552;

function compose(letter: Letter, messageId: string, sending: Sending<MailParams>): Promise<Buffer> {
  const { effectKey, recordedAt, document } = sending;
  const { filename, bytes } = document;
  return new MailComposer({
    ...letter,
    bcc: undefined,
    // nodemailer would pass on what looks encoded already, and the reader's program would decode it.
    subject: letter.subject.includes('=?')
      ? encodeWord(letter.subject, 'B', ENCODED_WORD_CHARACTERS)
      : letter.subject,
    messageId,
    date: new Date(recordedAt),
    // A hash of the text, so that the text cannot hold it and start a part of its own.
    baseBoundary: shortHash(effectKey, letter),
    attachments: [{ filename, content: Buffer.from(bytes), contentType: 'application/pdf' }],
    newline: 'windows',
    disableFileAccess: true,
    disableUrlAccess: true,
  })
    .compile()
    .build();
}

function receiptOf(messageId: string, { accepted, rejectedErrors = [], response }: Sent): Outcome {
  const shorten = (reply = ''): string => excerpt(reply, MAX_REPLY_CHARACTERS);
  const refusals = rejectedErrors.map((error) => ({
    address: error.recipient,
    reply: shorten(error.response),
  }));
  return {
    status: 'accepted',
    reference: messageId,
    details: { accepted, refused: refusals, reply: shorten(response) },
    ...(refusals.length > 0 && { partial: true }),
  };
}

function failureOf(error: SMTPConnection.SMTPError, finished: boolean): Outcome {
  const { code, command, responseCode = 0, response = '' } = error;
  const message = messageOf(error);
  const isVerdict =
    code === 'EMESSAGE' && responseCode >= 400 && responseCode < 600 && responseCode !== CLOSING;
  if (finished && !isVerdict) return { status: 'unknown', message };

  // nodemailer itself stops a message that is larger than the relay said it takes.
  if (code === 'EMESSAGE' && !responseCode) return refused(message);
  if (responseCode < 500) return tryLater(message);
  if (code === 'EAUTH' || LOGIN_CODES.includes(responseCode)) return blocked(message);
  // These are about our account and would fail every message alike, so they wait for the operator.
  if (command === 'MAIL FROM' && responseCode !== TOO_LARGE) return blocked(message);
  if (command === 'RCPT TO' && /relay(ing)? (access )?(denied|not)|(unable|not \w+) to relay/i.test(response))
    return blocked(message);
  return code === 'EMESSAGE' || code === 'EENVELOPE' ? refused(message) : tryLater(message);
}

export const smtpDestination: DestinationType<SmtpSettings, MailParams> = {
  settings: smtpSettings,
  params: mailParams,
  open(settings) {
    const { relay, from, replyTo } = settings;
    const { user = '', pass = '' } = relay.login ?? {};
    const base64 = (text: string): string => Buffer.from(text).toString('base64');
    return {
      endpoint: `${relay.tls === 'implicit' ? 'smtps' : 'smtp'}://${relay.host}:${relay.port}`,
      fingerprint: { from, replyTo },
      // A relay that does not understand a login may quote it as it was sent.
      secrets: relay.login && [pass, base64(pass), base64(`\0${user}\0${pass}`)],
      claimsItself: true,
      async send(sending, call) {
        const letter = letterOf(settings, sending);
        const messageId = `<${sending.effectKey}@${from.address.split('@').at(-1)}>`;
        const to = [...letter.to, ...letter.cc, ...letter.bcc].map(({ address }) => address);
        const message = await compose(letter, messageId, sending);
        const session = new SmtpSession(relay, call);
        try {
          const sent = await session.submit({ from: from.address, to }, message);
          return session.finished ? receiptOf(messageId, sent) : tryLater('the relay answered out of turn');
        } catch (error) {
          return failureOf(error as SMTPConnection.SMTPError, session.finished);
        }
      },
    };
  },
};
