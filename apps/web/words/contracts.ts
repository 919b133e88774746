import type { DestinationInfo } from '../../../protocol/api';
import { span } from './format';

/** What a contract means for someone whose reply gets lost. */
export function describeContract({
  contract: { dedupe, lookup, withdraw, reports },
}: DestinationInfo): string {
  const sentences: string[] = [];
  if (dedupe)
    sentences.push(
      `It drops repeats for ${span(dedupe.windowMs)}, so after a lost reply it is safely sent again.`,
    );
  if (lookup?.provesAbsence)
    sentences.push('It can be asked whether it has the document, and its answer is final.');
  else if (lookup)
    sentences.push('It can be asked whether it has the document, but “not found” needs a person to decide.');
  if (reports) sentences.push('It reports deliveries and bounces, and such a report settles a lost reply.');
  if (!sentences.length)
    sentences.push('It can neither drop a repeat nor be asked. After a lost reply, a person decides.');
  if (withdraw) sentences.push('A document can be withdrawn.');
  return sentences.join(' ');
}
