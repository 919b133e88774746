// A new batch, last part: when it goes, and the request that adds it.

import { useMutation } from '@tanstack/react-query';
import { Send } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link, useLocation } from 'wouter';
import type { PlanSummary } from '../../../protocol/batch';
import { addedSchema } from '../../../protocol/batch-api';
import { JOINS_HOLD } from '../../../protocol/words/batches';
import { queryClient } from '../api/queries';
import { randomId } from '../outbox/records';
import { batchPath } from '../paths';
import { HoldFields, type Holds } from '../send/hold-fields';
import { announce } from '../shell/announcer';
import { Button } from '../ui/buttons';
import { Card } from '../ui/card';
import { Time } from '../ui/facts';
import { BoxedChoice } from '../ui/field';
import { Alert, Notice } from '../ui/notice';
import { toInstant } from '../ui/time-field';
import { counted } from '../words/format';
import { batchQuery, failureText, isRefusal, postSheet, type SheetFields } from './api';
import { toSend } from './tally';

/** A lost reply is asked for again this often, under the same key, before the person is told. */
const REPEATS = 3;

/** What is chosen for the batch, whichever file it is made from. */
export interface Choices extends Holds {
  name?: string;
  /** By default, what failed or bounced goes again. */
  onlyNew?: boolean;
  retryCancelled?: boolean;
  express?: boolean;
}

export interface Choosing {
  choices: Choices;
  onChoose(part: Choices): void;
}

interface SubmitProps extends Choosing {
  fields: SheetFields;
  name: string;
  /** What these very fields were found to make. Without one, nothing can be submitted. */
  plan?: PlanSummary;
  /** What must be put right first. */
  obstacle: string | false;
}

export function SubmitBatch({ fields, name, plan, obstacle, choices, onChoose }: SubmitProps): ReactNode {
  const [, navigate] = useLocation();
  const [isDue, setDue] = useState(false);
  const [keys] = useState(() => new Map<string, string>());
  const request = {
    ...fields,
    hold: choices.approval ? 'true' : undefined,
    express: choices.express ? 'true' : undefined,
    notBefore: toInstant(choices.schedule),
  };
  const { mutate, isPending, error, data } = useMutation({
    retry: (failures, failure) => failures < REPEATS && !isRefusal(failure),
    mutationFn(sent: SheetFields) {
      const key = keys.get(JSON.stringify(sent)) ?? randomId();
      keys.set(JSON.stringify(sent), key);
      return postSheet(addedSchema, 'batches', sent, { key });
    },
  });
  if (!plan && !isPending && !error) return null;

  const count = plan ? toSend(plan) : 0;
  function submit(): void {
    setDue(true);
    if (!count || obstacle || isPending || (choices.schedule && !request.notBefore)) return;
    mutate(request, {
      onSuccess({ status, batch }) {
        if (status === 'nothing-to-add') return;
        queryClient.setQueryData(batchQuery(batch).queryKey, batch);
        announce(status === 'added' ? 'The batch is recorded.' : 'The batch has these rows already.');
        navigate(batchPath(batch));
      },
    });
  }
  const isHeld = choices.approval || plan?.needsApproval;
  const verb = isHeld ? 'Submit for approval:' : choices.schedule || plan?.notBefore ? 'Schedule' : 'Send';
  const link = <Link href={batchPath({ name })}>See the batch</Link>;
  return (
    <Card title="When">
      {plan?.joinsHold && count > 0 && <Notice tone="info">{JOINS_HOLD}</Notice>}
      {plan?.notBefore && !choices.schedule && count > 0 && (
        <Notice tone="info">
          An earlier run of this name is scheduled, so these rows also wait until <Time at={plan.notBefore} />
          .
        </Notice>
      )}
      <fieldset className="options" disabled={isPending}>
        <HoldFields
          holds={choices}
          isRequired={Boolean(plan?.needsApproval)}
          isDue={isDue}
          onChange={onChoose}
        />
        <BoxedChoice
          label="Use the express lane"
          hint="Several times as fast, and as safe. Only the rows that run into trouble show in Temporal."
          checked={Boolean(choices.express)}
          onChange={(express) => onChoose({ express })}
        />
      </fieldset>
      {error !== null && (
        <Alert title={isRefusal(error) ? 'Nothing was added' : 'It may have been recorded'}>
          {failureText(error)}{' '}
          {!isRefusal(error) && <>Submitting it again is safe: it makes one run. {link}.</>}
        </Alert>
      )}
      {((plan && !count) || data?.status === 'nothing-to-add') && (
        <Notice tone="info" title="There is nothing new to send">
          Each row has gone, cannot go, or waits in an earlier run.{' '}
          {Boolean(plan?.expected.waiting) && <Link href="/batches">See your batches</Link>}
        </Notice>
      )}
      <div className="row">
        <Button
          kind="primary large"
          aria-disabled={isPending || Boolean(obstacle) || !count}
          onClick={submit}
        >
          <Send /> {isPending ? 'Submitting…' : `${verb} ${counted(count, 'document')}`}
        </Button>
        {obstacle && <p className="caution">{obstacle}</p>}
      </div>
    </Card>
  );
}
