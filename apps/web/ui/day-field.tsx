import { type ReactNode, useState } from 'react';
import { type FieldProps, InputField } from './field';

/** With a limit, browsers take four digits for the year and not six. */
const [FIRST, LAST] = ['1970-01-01', '2999-12-31'];

interface DayProps extends Pick<FieldProps, 'label' | 'error'> {
  value?: string;
  onChange(day: string): void;
}

/** Reports only whole days, and not the years 2, 20 and 202 on the way to 2026. */
export function DayField({ value = '', onChange, ...field }: DayProps): ReactNode {
  const [partial, setPartial] = useState<string>();
  function change({ value: day, validity }: HTMLInputElement): void {
    setPartial(validity.valid ? undefined : day);
    if (validity.valid) onChange(day);
  }
  return (
    <InputField
      {...field}
      type="date"
      min={FIRST}
      max={LAST}
      value={partial ?? value}
      onChange={({ target }) => change(target)}
      onBlur={() => setPartial(undefined)}
    />
  );
}
