// SNS can mail Amazon SES's notifications, as JSON.
import type { Verdict } from '../../protocol/journal';
import { readSesEvent, sesEvent } from '../mail/ses-event';

/** A long line is broken with "!", and a footer follows the last brace. */
function parseObject(json: string): { Message?: unknown } | undefined {
  try {
    return JSON.parse(json.slice(0, json.lastIndexOf('}') + 1).replace(/!\r?\n ?/g, ''));
  } catch {
    return undefined;
  }
}

export function readSesNotification(body: string): Verdict[] {
  const outer = body.startsWith('{') ? parseObject(body) : undefined;
  const inner = typeof outer?.Message === 'string' ? parseObject(outer.Message) : outer;
  const event = sesEvent.safeParse(inner).data;
  // Only a status part can say that a mail arrived. This shows that SES took it.
  return (event ? readSesEvent(event) : []).map((said) =>
    said.status === 'delivered' ? { ...said, status: 'accepted' } : said,
  );
}
