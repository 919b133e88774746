import type { ReactNode } from 'react';
import { instantAt } from '../../../protocol/local-time';
import { useNow } from '../api/clock';
import { relativeTime } from '../words/format';
import { InputField, Select } from './field';

export interface LocalTime {
  local: string;
  zone: string;
}

export const blankTime = (): LocalTime => ({
  local: '',
  zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
});

export const readTime = ({ local, zone }: LocalTime): ReturnType<typeof instantAt> => instantAt(local, zone);

export function toInstant(time: LocalTime | undefined): string | undefined {
  const read = time && readTime(time);
  return read && 'instant' in read ? read.instant : undefined;
}

interface TimeProps {
  id?: string;
  value: LocalTime;
  /** Marks an empty field as wrong too. */
  isDue?: boolean;
  onChange(value: LocalTime): void;
}

/** A time on the clocks of a zone, with the instant that it is. */
export function TimeField({ id, value, isDue, onChange }: TimeProps): ReactNode {
  const now = useNow();
  const read = readTime(value);
  const zones = [...new Set([value.zone, 'UTC', ...Intl.supportedValuesOf('timeZone')])].sort();
  const instant = 'instant' in read ? read.instant : undefined;
  const meaning = instant && `That is ${instant.slice(0, 16).replace('T', ' ')} UTC`;
  return (
    <div className="fields">
      <InputField
        id={id}
        label="Not before"
        required
        hint={instant && `${meaning}, ${relativeTime(instant, now)}.`}
        warning={
          instant && Date.parse(instant) < now
            ? `${meaning}, which has passed, so nothing is held back.`
            : undefined
        }
        error={'problem' in read && (value.local || isDue) ? `This time ${read.problem}.` : undefined}
        type="datetime-local"
        max="2999-12-31T23:59"
        value={value.local}
        onChange={({ target }) => onChange({ ...value, local: target.value })}
      />
      <Select
        label="Time zone"
        value={value.zone}
        options={zones.map((zone) => [zone, zone])}
        onChange={(zone) => onChange({ ...value, zone })}
      />
    </div>
  );
}
