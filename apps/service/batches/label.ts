// What a run's report says of a row, whatever becomes of it.
import type { Command } from '../../../protocol/command';
import type { DocumentFacts } from '../../../protocol/document-facts';
import { listRecipients } from '../../../protocol/recipients';
import type { RowLabel } from '../../../store/batch-rows';

export function labelRow(workflowId: string, { key, deliveries }: Command, facts: DocumentFacts): RowLabel {
  const { title, number, date, customer, amount, currency } = facts;
  const destinations = [...new Set(deliveries.map(({ destination }) => destination))];
  const addresses = [...new Set(deliveries.flatMap(({ params }) => listRecipients(params)))];
  return { workflowId, key, title, number, date, customer, amount, currency, destinations, addresses };
}
