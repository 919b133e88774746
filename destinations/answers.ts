// An adapter's answer is kept for years and shown to reviewers, so it is checked, bounded and redacted first.
import type { z } from 'zod';
import { REDACTED } from '../config/redactor';
import { type Finding, findingSchema, type Outcome, outcomeSchema } from '../protocol/journal';
import { excerpt } from '../protocol/reasons';
import type { Destination } from './destinations';

const MAX_MESSAGE_CHARACTERS = 1000;
const MAX_REFERENCE_CHARACTERS = 1000;
/** Details go into the memo with the receipt. This holds a hundred recipients. */
const MAX_DETAILS_CHARACTERS = 16_000;
/** These could forge a line, or reorder one, wherever the text is shown. */
const CONTROL = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/u;

function clean<Schema extends z.ZodType<Outcome | Finding>>(
  schema: Schema,
  answer: unknown,
  { redact, adapter }: Destination,
): z.output<Schema> | undefined {
  const parsed = schema.safeParse(answer).data;
  if (!parsed) return undefined;
  if ('message' in parsed) {
    parsed.message = excerpt(
      redact(parsed.message).replace(/[\p{Cc}\p{Bidi_Control}\s]+/gu, ' '),
      MAX_MESSAGE_CHARACTERS,
    );
  }
  if (parsed.status === 'accepted' || parsed.status === 'found') {
    parsed.reference &&= cleanReference(adapter.ownReferences ? parsed.reference : redact(parsed.reference));
    parsed.details &&= cleanDetails(parsed.details, redact);
  }
  return parsed;
}

/** A bad one is dropped, not mended: a part of a reference could name another document. */
export function cleanReference(text: string): string | undefined {
  const reference = text.trim();
  return reference.length > MAX_REFERENCE_CHARACTERS || CONTROL.test(reference) ? undefined : reference;
}

function cleanDetails(details: object, redact: Destination['redact']): Record<string, unknown> | undefined {
  const redacted = (_: string, value: unknown): unknown => {
    if (typeof value === 'string') return redact(value);
    if (typeof value === 'number') return redact(String(value)) === String(value) ? value : REDACTED;
    if (!value || typeof value !== 'object' || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [redact(name), item]));
  };
  try {
    const text = JSON.stringify(details);
    return text.length <= MAX_DETAILS_CHARACTERS ? JSON.parse(text, redacted) : undefined;
  } catch {
    // Details that are not JSON must not cost the receipt.
    return undefined;
  }
}

const MALFORMED = 'the adapter gave an answer that Z29C cannot read';

export const cleanOutcome = (answer: unknown, destination: Destination): Outcome =>
  clean(outcomeSchema, answer, destination) ?? { status: 'unknown', message: MALFORMED };

export const cleanFinding = (answer: unknown, destination: Destination): Finding =>
  clean(findingSchema, answer, destination) ?? { status: 'cannot-tell', message: MALFORMED };
