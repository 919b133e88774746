import { Download } from 'lucide-react';
import { type ReactNode, useEffect, useId, useRef, useState } from 'react';
import { now } from '../api/clock';
import { checkDownload, describeError, GatewayProblem } from '../api/http';
import { currentCaller, noticeSignOut } from '../api/session';
import { announce } from '../shell/announcer';
import { DayField } from '../ui/day-field';
import { FormDialog } from '../ui/dialog';
import { BoxedChoice } from '../ui/field';
import { Alert } from '../ui/notice';
import { isDay, monthBefore, orderError, type Period, toInstants, toIsoDay } from './period';

const FORMATS = [
  ['csv', 'Spreadsheet (CSV)', 'Who got what and when, its reference, and how that is known.'],
  ['zip', 'Archive (ZIP)', 'The spreadsheet, with each document, its evidence and checksums.'],
] as const;

function firstPeriod({ from, to }: Period): Period {
  const today = new Date(now());
  if (isDay(from)) return { from, to: isDay(to) ? to : toIsoDay(today) };
  return isDay(to) ? { to } : monthBefore(today);
}

/** `listed`: the dates that the list is filtered by. */
export function ExportDialog({ listed, onClose }: { listed: Period; onClose(): void }): ReactNode {
  const group = useId();
  const [period, setPeriod] = useState(() => firstPeriod(listed));
  const [format, setFormat] = useState<(typeof FORMATS)[number][0]>('csv');
  const [isAsking, setAsking] = useState(false);
  const [trouble, setTrouble] = useState<string>();
  const asking = useRef<AbortController>(undefined);
  useEffect(() => () => asking.current?.abort(), []);

  async function submit(): Promise<void> {
    if (isAsking || orderError(period)) return;
    const bounds = Object.entries(toInstants(period)).filter(([, instant]) => instant);
    const path = `exports/deliveries.${format}?${new URLSearchParams(bounds)}`;
    asking.current = new AbortController();
    setAsking(true);
    setTrouble(undefined);
    try {
      const headers = await checkDownload(path, { caller: currentCaller(), signal: asking.current.signal });
      if (headers.get('z29c-deliveries') === '0')
        return setTrouble('No delivery was recorded on these days.');
    } catch (error) {
      noticeSignOut(error);
      setTrouble(error instanceof GatewayProblem ? error.problem.detail : describeError(error));
      return;
    } finally {
      setAsking(false);
    }
    // By a link, so that the browser writes it to disk as it comes, however large it is.
    Object.assign(document.createElement('a'), { href: `/v1/${path}`, download: '' }).click();
    onClose();
    announce('The export is being downloaded.');
  }

  const download = (
    <>
      <Download /> Download
    </>
  );
  return (
    <FormDialog
      title="Export a period"
      submit={download}
      isDisabled={isAsking}
      onSubmit={submit}
      onClose={onClose}
    >
      <p className="muted">Every delivery that was recorded on these days, whatever the list shows.</p>
      <div className="fields">
        <DayField label="First day" value={period.from} onChange={(from) => setPeriod({ ...period, from })} />
        <DayField
          label="Last day"
          value={period.to}
          error={orderError(period)}
          onChange={(to) => setPeriod({ ...period, to })}
        />
      </div>
      <fieldset className="options">
        <legend>Format</legend>
        {FORMATS.map(([name, label, holds]) => (
          <BoxedChoice
            key={name}
            group={group}
            label={label}
            hint={holds}
            checked={format === name}
            onChange={() => setFormat(name)}
          />
        ))}
      </fieldset>
      {trouble && <Alert title="Nothing was exported">{trouble}</Alert>}
    </FormDialog>
  );
}
