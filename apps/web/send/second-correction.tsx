// Two people may correct one delivery at once, so its form keeps looking, and looks again at Submit.
import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { SECOND } from '../../../protocol/duration';
import { POLL_MS, statusQuery } from '../api/queries';
import {
  CorrectionList,
  type Corrections,
  countCorrections,
  SECOND_CORRECTION,
  useCorrections,
} from '../delivery/corrections';
import { Confirmation } from '../ui/confirmation';

/** After this Submit goes by what it last read, since a request must reach the outbox with no network too. */
const CHECK_WAIT_MS = 3 * SECOND;

/** Nothing if no answer comes in time. */
export async function readAgain<Data>(query: UseQueryResult<Data>): Promise<Data | undefined> {
  const late = new Promise<undefined>((resolve) => setTimeout(resolve, CHECK_WAIT_MS));
  return (await Promise.race([query.refetch(), late]))?.data;
}

export function useOtherCorrections(
  corrects: string | undefined,
  ownKey: string | undefined,
): { corrections: Corrections; existNow(): Promise<boolean> } {
  const query = useQuery({
    ...statusQuery(corrects ?? ''),
    enabled: corrects !== undefined,
    refetchInterval: POLL_MS.waiting,
  });
  const corrections = useCorrections(corrects, query.data, ownKey);
  async function existNow(): Promise<boolean> {
    const latest = await readAgain(query);
    return countCorrections(corrections) > 0 || Boolean(latest?.correctedBy?.length);
  }
  return { corrections, existNow };
}

interface QuestionProps {
  corrections: Corrections;
  onConfirm(): void;
  onClose(): void;
}

export function SecondCorrection({ corrections, ...answers }: QuestionProps): ReactNode {
  return (
    <Confirmation
      title="Send another correction?"
      keep="Go back"
      confirm="Send another correction"
      details={<CorrectionList {...corrections} />}
      {...answers}
    >
      The original has already been corrected. {SECOND_CORRECTION}
    </Confirmation>
  );
}
