// What a run's report says of a row, whatever becomes of it.
import type { RowSources } from '../../../delivery/index/rows';
import { type Command, parseCommand } from '../../../protocol/command';
import type { DocumentFacts } from '../../../protocol/document-facts';
import { workflowIdOf } from '../../../protocol/identity';
import { ifValid } from '../../../protocol/problems';
import { listRecipients } from '../../../protocol/recipients';
import type { Part } from '../../../protocol/rules/batch-log';
import { BatchRows, type RowLabel } from '../../../store/batch-rows';

export function labelRow(workflowId: string, { key, deliveries }: Command, facts: DocumentFacts): RowLabel {
  const { title, number, date, customer, amount, currency } = facts;
  const destinations = [...new Set(deliveries.map(({ destination }) => destination))];
  const addresses = [...new Set(deliveries.flatMap(({ params }) => listRecipients(params)))];
  return { workflowId, key, title, number, date, customer, amount, currency, destinations, addresses };
}

/** A part of 0.2.0 has no labels, but it has its commands until it ends. */
export async function readLabels(
  { store, describe }: RowSources,
  { add, end }: Part,
  chunk: number,
): Promise<RowLabel[]> {
  const rows = new BatchRows(store, add.subject, add.rows);
  const labels = await rows.labels(chunk);
  if (labels.length || end) return labels;
  return ((await rows.commands(chunk)) ?? []).flatMap((json) => {
    const command = json && ifValid(() => parseCommand(JSON.parse(json)));
    if (!command) return [];
    return labelRow(
      workflowIdOf(add.subject, command.key),
      command,
      describe(command.document, add.subject).facts,
    );
  });
}
