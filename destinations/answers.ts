// An adapter's answer is kept for years and shown to reviewers, so it is checked, bounded and redacted first.
import type { z } from 'zod';
import { type Finding, findingSchema, type Outcome, outcomeSchema } from '../protocol/journal';
import { excerpt } from '../protocol/reasons';
import type { Destination } from './destinations';

const MAX_MESSAGE_CHARACTERS = 1000;
/** A longer one is dropped, not cut: half of a reference could name another document. */
const MAX_REFERENCE_CHARACTERS = 1000;
/** Details go into the memo with the receipt. This holds a hundred recipients. */
const MAX_DETAILS_CHARACTERS = 16_000;

function clean<Schema extends z.ZodType<Outcome | Finding>>(
  schema: Schema,
  answer: unknown,
  { redact }: Destination,
): z.output<Schema> | undefined {
  const parsed = schema.safeParse(answer).data;
  if (!parsed) return undefined;
  if ('message' in parsed) {
    parsed.message = excerpt(redact(parsed.message).replace(/[\p{Cc}\s]+/gu, ' '), MAX_MESSAGE_CHARACTERS);
  }
  if (parsed.status === 'accepted' || parsed.status === 'found') {
    if ((parsed.reference?.length ?? 0) > MAX_REFERENCE_CHARACTERS) parsed.reference = undefined;
    parsed.details &&= cleanDetails(parsed.details, redact);
  }
  return parsed;
}

function cleanDetails(details: object, redact: Destination['redact']): Record<string, unknown> | undefined {
  try {
    const text = JSON.stringify(details, (_, value) => (typeof value === 'string' ? redact(value) : value));
    return text.length <= MAX_DETAILS_CHARACTERS ? JSON.parse(text) : undefined;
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
