import { type InputHTMLAttributes, type ReactNode, useId } from 'react';

export interface Control {
  id: string;
  autoComplete: string;
  'aria-describedby'?: string;
  'aria-invalid'?: boolean;
  'aria-required'?: boolean;
}

export interface FieldProps {
  label: string;
  hint?: string;
  error?: string;
  /** Shown in place of the hint, unless there is an error. */
  warning?: string;
  required?: boolean;
  wide?: boolean;
  id?: string;
  children(control: Control): ReactNode;
}

/** Ties a label, a hint and an error to the control inside it. */
export function Field({
  label,
  hint,
  error,
  warning,
  required,
  wide,
  id: given,
  children,
}: FieldProps): ReactNode {
  const made = useId();
  const id = given ?? made;
  const note = error ?? warning ?? hint;
  return (
    <div className={wide ? 'field wide' : 'field'}>
      <label htmlFor={id} data-required={required || undefined}>
        {label}
      </label>
      {children({
        id,
        // Or the browser would offer what was typed to whoever uses it next.
        autoComplete: 'off',
        'aria-describedby': note ? `${made}-note` : undefined,
        'aria-invalid': error ? true : undefined,
        'aria-required': required || undefined,
      })}
      {note && (
        <p id={`${made}-note`} className={error ? 'error' : warning ? 'caution' : 'hint'}>
          {note}
        </p>
      )}
    </div>
  );
}

type Labels = Pick<FieldProps, 'label' | 'hint' | 'error' | 'required' | 'id'>;

type InputProps = Labels & Pick<FieldProps, 'warning'> & InputHTMLAttributes<HTMLInputElement>;

export function InputField({ label, hint, error, warning, required, id, ...input }: InputProps): ReactNode {
  return (
    <Field {...{ label, hint, error, warning, required, id }}>
      {(control) => <input {...control} {...input} />}
    </Field>
  );
}

interface TextProps extends Labels, Omit<InputHTMLAttributes<HTMLElement>, 'onChange'> {
  /** With these, it takes several lines. */
  rows?: number;
  onChange(text: string): void;
}

/** Its direction follows what is typed. */
export function TextField({ label, hint, error, required, id, onChange, ...text }: TextProps): ReactNode {
  const Tag = text.rows ? 'textarea' : 'input';
  return (
    <Field {...{ label, hint, error, required, id }}>
      {(control) => (
        <Tag {...control} dir="auto" {...text} onChange={({ target }) => onChange(target.value)} />
      )}
    </Field>
  );
}

interface SelectProps extends Omit<FieldProps, 'children'> {
  value: string;
  options: [value: string, label: string][];
  onChange(value: string): void;
}

export function Select({ value, options, onChange, ...field }: SelectProps): ReactNode {
  return (
    <Field {...field}>
      {(control) => (
        <select {...control} value={value} onChange={({ target }) => onChange(target.value)}>
          {options.map(([option, label]) => (
            <option key={option} value={option}>
              {label}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

interface ChoiceProps {
  /** Radio buttons share one. Without it, this is a checkbox. */
  group?: string;
  label: string;
  hint?: ReactNode;
  checked: boolean;
  onChange(checked: boolean): void;
}

export function Choice({ group, label, hint, checked, onChange }: ChoiceProps): ReactNode {
  const id = useId();
  return (
    <label className="choice">
      <input
        type={group ? 'radio' : 'checkbox'}
        name={group}
        checked={checked}
        onChange={({ target }) => onChange(target.checked)}
        aria-labelledby={`${id}-label`}
        aria-describedby={hint ? `${id}-note` : undefined}
      />
      <span id={`${id}-label`}>{label}</span>
      {hint && (
        <span id={`${id}-note`} className="hint">
          {hint}
        </span>
      )}
    </label>
  );
}

/** A choice in a box, which also holds the fields that go with it. */
export const BoxedChoice = ({ children, ...choice }: ChoiceProps & { children?: ReactNode }): ReactNode => (
  <div className="option">
    <Choice {...choice} />
    {children}
  </div>
);
