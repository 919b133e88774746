// Memos and journals hold codes, since a memo must stay small. Workflows import this file.
import { lookUp } from './words/look-up';

export const REASONS = {
  // Waiting and checking
  after: 'Waiting for an earlier step.',
  backoff: 'The last attempt had no effect. It will be tried again.',
  replaying: 'The reply was lost. The same request is sent again under the same key, which is safe here.',
  'looking-up': 'Asking the destination whether it has the document.',
  // Blocked
  credentials:
    'An operator must mend the account or the settings of the destination. Nothing was sent; the step tries again by itself.',
  unavailable: 'The destination is unavailable. Nothing was sent; the step tries again by itself.',
  'destination-removed': 'The destination is not in the config.',
  integrity:
    'The document no longer matches its digest. Cancel this delivery and create a corrected request.',
  'worker-error': 'A worker could not do its work. Check the store and the logs; it tries again by itself.',
  'unknown-template': 'The template is missing. Add it, then resume.',
  'template-mismatch':
    "The data does not fit this worker's template and defaults. If those are out of date, update them and resume. If the data is wrong, cancel this and create a corrected request.",
  'template-error': 'The template has an error. Correct it, then resume.',
  'missing-glyph': 'No configured font has a character of this document. Add a font, then resume.',
  'render-limit': 'Rendering passed its limit of time or memory. Raise the limit, then resume.',
  'no-browser': 'Chromium, which prints HTML templates, is missing or has crashed. Mend that, then resume.',
  'missing-upload': 'The uploaded file is not in the store. Upload it again, then resume.',
  // Outcome unknown
  'no-contract': 'The reply was lost, and the destination can neither drop a repeat nor be asked.',
  'window-expired': 'The reply was lost, and the destination may have forgotten the key by now.',
  'budget-spent': 'The reply was lost, and no repeat under the same key got a clear answer.',
  'config-changed': 'The reply was lost, and the destination has since been changed in the config.',
  'not-found': 'The reply was lost. A look-up found nothing, which does not prove that nothing arrived.',
  'lookup-failed': 'The reply was lost, and the look-up got no clear answer.',
  'stopped-in-doubt': 'Sending has stopped, but an earlier attempt may have arrived.',
  'repeat-refused': 'The authorised repeat was refused, and the earlier attempt may have arrived.',
  'store-restored':
    'The store was put back from an older copy, and it may have been sent in the time that was lost.',
  'safe-to-retry': 'Sending again is safe now. A reviewer must ask for it.',
  // Settled
  refused: 'The destination refused the request.',
  deadline: 'The deadline passed before it could be sent.',
  'invalid-data': 'The request cannot be carried out as written. Create a corrected request.',
  cancelled: 'Cancelled before anything arrived.',
  dependency: 'An earlier step was not delivered.',
  'fallback-unused': 'The step that it stands in for was called off, so it does not go either.',
  'fallback-expired': 'The step that it stands in for bounced too late for it to go.',
  'fallback-replaced': 'The document has been corrected or withdrawn, so it does not go.',
  'fallback-duplicate': 'The step that it stood in for has arrived too.',
  waived: 'Closed without knowing whether it arrived.',
  'too-late-to-cancel': 'It had arrived before the cancellation could stop it.',
  duplicates: 'It arrived more than once.',
  'possible-duplicate': 'A reviewer authorised a repeat, and the earlier attempt may have arrived too.',
  'copies-remain': 'The first copy was withdrawn. It arrived more than once, and the others remain.',
  partial: 'The destination took it for only some of the recipients.',
  // A run that recorded nothing
  'invalid-command': 'The command is invalid, and nothing was recorded.',
  'key-expired': 'The command was confirmed longer ago than keys are kept, so it may be a repeat.',
} as const;
export type ReasonCode = keyof typeof REASONS;

export const KEY_CONFLICT =
  'This key belongs to another command, so nothing was sent. Repeat that command, or use a new key.';

export interface Reason {
  code: ReasonCode;
  detail?: string;
}

/** Enough for a cause and its remedy, and small enough for a memo with many steps. */
const MAX_DETAIL_CHARACTERS = 400;

export function reasonOf(code: ReasonCode, detail?: string): Reason {
  if (!detail) return { code };
  return { code, detail: excerpt(detail, MAX_DETAIL_CHARACTERS) };
}

export function excerpt(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

export function explain({ code, detail }: Reason): string {
  const text = lookUp(REASONS, code) ?? `A later release of Z29C gave the reason "${code}".`;
  return detail ? `${text} (${detail})` : text;
}

/** Why an action is not allowed. */
export const DENIALS = {
  settled: 'The step has settled.',
  'no-review': 'The outcome of the step is not unknown.',
  'no-doubt': 'No attempt is in doubt.',
  'no-lookup': 'The destination cannot be asked about this attempt.',
  unsafe: 'The destination no longer enforces the key, or never did, and absence is not proved.',
  stopped: 'The step was cancelled or its deadline has passed, so nothing more is sent.',
  removed: REASONS['destination-removed'],
  interrupted: 'The run is interrupted, and asking would start it again. Resume it first.',
  'not-blocked': 'Nothing is blocked or interrupted.',
  integrity: REASONS.integrity,
  'not-held': 'Nothing here waits for approval.',
  'still-open': 'The step is still open, so it cannot be dismissed. Decide on it, resume it or cancel it.',
  'no-trouble': 'Nothing has gone wrong with the step.',
  dismissed: 'It has already been dismissed.',
  undelivered: 'The step has no delivery on record.',
  'no-withdraw': 'The destination cannot withdraw a document.',
  'no-document': 'The store has lost the record of the document, so remove it at the destination.',
  moved: 'The destination has another address now, where the reference may name another document.',
  withdrawing: 'A withdrawal has already been requested.',
  'no-reference':
    'The receipt has no reference, and this destination withdraws only by one. Remove it there.',
  'typed-reference':
    'A reviewer typed the reference, and the destination cannot confirm that it names this document. Remove it there.',
} as const;
export type Denial = keyof typeof DENIALS;

export const explainDenial = (code = ''): string =>
  lookUp(DENIALS, code as Denial) ?? 'This release of Z29C cannot tell whether that is allowed.';
