// What an approver is told when something is no longer as it was. Workflows import this file.
import type { OutdatedApproval } from '../snapshot';

export const changesText = ({ author, changes }: OutdatedApproval): string =>
  `${author ? `Since ${author} approved it` : 'Since it was submitted'}, this has changed: ${changes.join(', ')}.`;
