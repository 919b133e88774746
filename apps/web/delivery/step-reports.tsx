import type { ReactNode } from 'react';
import { resultsOf } from '../../../protocol/reports';
import type { StepStatus } from '../../../protocol/status';
import { LEAD_WARNING, resultText } from '../../../protocol/words/reports';
import { REPORT_TONES } from '../words/states';
import { type Moment, Trail } from './trail';

/** What became of it for each recipient, as far as reports have said. */
export function StepReports({ step: { reports, leads } }: { step: StepStatus }): ReactNode {
  const moments: Moment[] = [
    ...resultsOf(reports).map((report) => ({
      title: resultText(report),
      tone: REPORT_TONES[report.status] ?? 'neutral',
      details: [report.detail],
      at: report.at,
    })),
    ...resultsOf(leads).map((lead) => ({
      title: `Unconfirmed. ${resultText(lead)}`,
      tone: 'warning' as const,
      details: [lead.detail, LEAD_WARNING],
      at: lead.at,
    })),
  ];
  if (!moments.length) return null;
  return (
    <div>
      <h3>Delivery reports</h3>
      <Trail moments={moments} />
    </div>
  );
}
