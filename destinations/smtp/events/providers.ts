import { z } from 'zod';
import { mailgunSettings, openMailgun } from './mailgun';
import type { Provider } from './provider';
import { openSendGrid, sendGridSettings } from './sendgrid';
import { openSes, sesSettings } from './ses';

export const providerSettings = z.discriminatedUnion(
  'from',
  [sesSettings, sendGridSettings, mailgunSettings],
  'must be ses, sendgrid or mailgun; for another relay, set "mailbox" in place of "events"',
);

export function openProvider(settings: z.output<typeof providerSettings>): Provider {
  switch (settings.from) {
    case 'ses':
      return openSes(settings);
    case 'sendgrid':
      return openSendGrid(settings);
    case 'mailgun':
      return openMailgun(settings);
  }
}
