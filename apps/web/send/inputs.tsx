// The controls for a schema's single values.
import { type ReactNode, useEffect, useRef, useState } from 'react';
import { Button } from '../ui/buttons';
import type { Control } from '../ui/field';
import { plainText } from '../words/format';
import { type Kind, readChoices, type Schema, UNPARSED, unparsedIn } from './schema';

/** Text that may be this long is more than a line. */
const PARAGRAPH_CHARACTERS = 1000;

const EXAMPLES: Record<string, string> = { currency: 'EUR', locale: 'en-GB' };

interface InputProps {
  control: Control;
  schema: Schema;
  value: unknown;
  onChange(value: unknown): void;
}

export const isParagraph = ({ type, format, maxLength, contentMediaType }: Schema): boolean =>
  Boolean(contentMediaType) ||
  (type !== undefined &&
    !type.includes('number') &&
    !format &&
    (maxLength ?? Number.POSITIVE_INFINITY) >= PARAGRAPH_CHARACTERS);

function TextInput({ control, schema, value, onChange }: InputProps): ReactNode {
  const { format = '' } = schema;
  const shared = {
    ...control,
    dir: 'auto',
    value: String(value ?? ''),
    placeholder:
      schema.default === undefined
        ? EXAMPLES[format] && `e.g. ${EXAMPLES[format]}`
        : plainText(schema.default),
    onChange: ({ target }: { target: { value: string } }) => onChange(target.value),
  };
  if (isParagraph(schema)) return <textarea rows={1} {...shared} />;
  return <input type={format === 'date' ? 'date' : 'text'} {...shared} />;
}

const NumberInput = ({ control, value, onChange }: InputProps): ReactNode => (
  <input
    {...control}
    type="number"
    step="any"
    value={typeof value === 'number' ? value : ''}
    onChange={({ target }) => onChange(target.value ? target.valueAsNumber : undefined)}
  />
);

const LinesInput = ({ control, value, onChange }: InputProps): ReactNode => (
  <textarea
    {...control}
    dir="auto"
    rows={2}
    value={[value ?? []].flat().join('\n')}
    onChange={({ target }) => onChange(target.value.split('\n'))}
  />
);

function ChoiceInput({ control, schema, value, onChange }: InputProps): ReactNode {
  const choices = readChoices(schema) ?? [];
  const wording = (choice: unknown): string =>
    typeof choice === 'boolean'
      ? choice
        ? 'Yes'
        : 'No'
      : (schema['x-titles']?.[String(choice)] ?? plainText(choice));
  return (
    <select
      {...control}
      value={choices.indexOf(value)}
      onChange={({ target }) => onChange(choices[Number(target.value)])}
    >
      <option value={-1}>Not set</option>
      {choices.map((choice, index) => (
        <option key={JSON.stringify(choice)} value={index}>
          {wording(choice)}
        </option>
      ))}
    </select>
  );
}

function ImageInput({ control, value, onChange }: InputProps): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  // Or it would go on naming a removed image, which could then not be chosen again.
  useEffect(() => {
    if (value === undefined && input.current) input.current.value = '';
  }, [value]);
  function choose(file: File | undefined): void {
    const reader = new FileReader();
    reader.onload = () => onChange(reader.result);
    if (file) reader.readAsDataURL(file);
  }
  return (
    <>
      <input
        {...control}
        ref={input}
        type="file"
        accept=".png,.jpg,.jpeg,.svg"
        onChange={({ target }) => choose(target.files?.[0])}
      />
      {value !== undefined && (
        <Button kind="quiet" onClick={() => onChange(undefined)}>
          Remove the image
        </Button>
      )}
    </>
  );
}

function JsonInput({ control, value, onChange }: InputProps): ReactNode {
  const area = useRef<HTMLTextAreaElement>(null);
  const [typed, setTyped] = useState<{ text: string; value: unknown }>();
  // What was typed stands until the value is replaced from outside.
  const current = typed?.value === value ? typed : undefined;
  const unparsed = unparsedIn(value);
  // The browser then points at the field when Submit is pressed.
  useEffect(() => area.current?.setCustomValidity(unparsed ? 'This is not valid JSON.' : ''), [unparsed]);

  function change(text: string): void {
    try {
      const parsed: unknown = text.trim() ? JSON.parse(text) : undefined;
      setTyped({ text, value: parsed });
      onChange(parsed);
    } catch {
      onChange({ [UNPARSED]: text });
    }
  }
  return (
    <textarea
      {...control}
      ref={area}
      className="mono"
      rows={2}
      spellCheck={false}
      value={unparsed ?? current?.text ?? JSON.stringify(value) ?? ''}
      onChange={({ target }) => change(target.value)}
    />
  );
}

export const INPUTS: Record<
  Exclude<Kind, 'group' | 'list'>,
  { Input(props: InputProps): ReactNode; hint?: string }
> = {
  text: { Input: TextInput },
  image: { Input: ImageInput },
  number: { Input: NumberInput },
  choice: { Input: ChoiceInput },
  lines: { Input: LinesInput, hint: 'One on each line.' },
  json: { Input: JsonInput, hint: 'As JSON.' },
};
