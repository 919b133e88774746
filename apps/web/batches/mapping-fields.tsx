import { type ReactNode, useId, useState } from 'react';
import type { Capabilities } from '../../../protocol/api';
import type { Columns } from '../../../protocol/batch-api';
import { UPLOAD_TEMPLATE } from '../../../protocol/files';
import { excerpt } from '../../../protocol/reasons';
import { Answers } from '../send/answers';
import { FallbackChoice, FallbackNote } from '../send/fallback-fields';
import { isParagraph } from '../send/inputs';
import { readStepId, type Step, setFallback, type Ticked, tick } from '../send/steps';
import { Card } from '../ui/card';
import { BoxedChoice, Select, TextField } from '../ui/field';
import { describeContract } from '../words/contracts';
import { capitalised, humanised, plainText } from '../words/format';
import { guessStep } from './guess';
import {
  askAboutText,
  blankDocument,
  columnIn,
  documentFields,
  hasOwnFiles,
  isUsable,
  type MappedField,
  type Path,
  readSteps,
  readTemplate,
  type Spec,
  stepFields,
  toPlaceholder,
  valueAt,
  withValue,
} from './mapping';
import { guessDocument } from './saved-mapping';

/** No column has this name, since it holds a brace. One of a field's choices may follow it. */
const TEXT = '{}';
const MAX_DEFAULT_CHARACTERS = 40;

/** A sheet seldom has these, and its documents or mails would be the poorer for it. */
const OFTEN_WANTED = [
  'locale',
  'format',
  'taxRate',
  'payment',
  'params.message',
  'params.subject',
  'params.text',
];

export interface MappingProps {
  spec: Spec;
  columns: Columns['columns'];
  /** The names in the ZIP. */
  files?: string[];
  capabilities: Capabilities;
  onChange(spec: Spec): void;
}

export const formatLabel = ({ titles }: MappedField): string => titles.map(capitalised).join(' › ');

function SourceField({
  field,
  spec,
  columns,
  capabilities,
  onChange,
}: MappingProps & { field: MappedField }): ReactNode {
  const value = valueAt(spec, field.path);
  // Typing "{Name}" must not turn the text into a choice under the typist's hands.
  const [isTyping, setTyping] = useState(false);
  const column = isTyping ? undefined : columns.find(({ name }) => name === columnIn(value));
  const { choices = [], fallback } = field;
  const choice = !isTyping && choices.includes(String(value)) ? TEXT + value : undefined;
  const source = column?.name ?? choice ?? (value === undefined ? '' : TEXT);
  const set = (changed: string | undefined): void => onChange(withValue(spec, field.path, changed));
  function choose(chosen: string): void {
    setTyping(chosen === TEXT);
    set(
      chosen.startsWith(TEXT) ? chosen.slice(TEXT.length) : chosen ? toPlaceholder(chosen, field) : undefined,
    );
  }
  const label = formatLabel(field);
  const question = askAboutText(spec, field, capabilities);
  const input = {
    id: useId(),
    dir: 'auto',
    'aria-label': `Text for ${label}`,
    value: String(value),
    onChange: ({ target }: { target: { value: string } }) => set(target.value),
  };
  const options: [string, string][] = [
    [
      '',
      fallback === undefined ? 'Not set' : `Default: ${excerpt(plainText(fallback), MAX_DEFAULT_CHARACTERS)}`,
    ],
    ...choices.map((each): [string, string] => [
      TEXT + each,
      field.schema['x-titles']?.[each] ?? `From the template: ${humanised(each)}`,
    ]),
    [TEXT, 'A text…'],
    ...columns.filter(isUsable).map(({ name }): [string, string] => [name, `Column ${name}`]),
  ];
  return (
    <div>
      <Select
        label={label}
        required={field.required}
        value={source}
        options={options}
        onChange={choose}
        hint={column?.samples.filter(Boolean).slice(0, 2).join(' · ')}
      />
      {source === TEXT && (
        <div className="field">
          {isParagraph(field.schema) ? <textarea rows={2} {...input} /> : <input {...input} />}
          <Answers id={input.id} question={question} onChoose={set} />
          {question && <p className="caution">This {question.message}.</p>}
        </div>
      )}
    </div>
  );
}

/** Those that are required or were set come first, and the rest are folded away. None moves while it is edited. */
function SourceFields({ fields, ...props }: MappingProps & { fields: MappedField[] }): ReactNode {
  const toFieldId = ({ path }: { path: Path }): string =>
    path.filter((part, index) => index < 2 || typeof part === 'string').join('.');
  const [shown] = useState(() =>
    fields
      .filter(
        ({ path, required, fallback }) =>
          required ||
          path[1] === 'about' ||
          (fallback !== undefined && path.at(-1) === 'name') ||
          valueAt(props.spec, path) !== undefined ||
          OFTEN_WANTED.includes(path.slice(2).join('.')),
      )
      .map(toFieldId),
  );
  const grid = (some: MappedField[]): ReactNode => (
    <div className="mapping">
      {some.map((field) => (
        <SourceField key={field.path.join('.')} field={field} {...props} />
      ))}
    </div>
  );
  const others = fields.filter((field) => !shown.includes(toFieldId(field)));
  return (
    <>
      {grid(fields.filter((field) => !others.includes(field)))}
      {others.length > 0 && (
        <details>
          <summary>More fields</summary>
          {grid(others)}
        </details>
      )}
    </>
  );
}

export function DocumentMapping(props: MappingProps): ReactNode {
  const { spec, columns, files, capabilities, onChange } = props;
  // What was matched for another template is there when one comes back to it.
  const [others] = useState(() => new Map<string, Spec>());
  function chooseTemplate(template: string): void {
    others.set(readTemplate(spec), { key: spec.key, document: spec.document });
    onChange(
      others.has(template)
        ? { ...spec, ...others.get(template) }
        : guessDocument(
            { ...spec, key: undefined, document: blankDocument(template) },
            { columns, files },
            capabilities,
          ),
    );
  }
  const textAt = (...path: Path): { value: string; onChange(text: string): void } => ({
    value: String(valueAt(spec, path) ?? ''),
    onChange: (text) => onChange(withValue(spec, path, text)),
  });
  return (
    <Card title="Document">
      <div className="fields roomy">
        <Select
          label="Template"
          value={readTemplate(spec)}
          options={[
            ...capabilities.templates.map(({ name }): [string, string] => [name, name]),
            [UPLOAD_TEMPLATE, 'None: my own PDFs, from a ZIP'],
          ]}
          onChange={chooseTemplate}
        />
        <TextField
          label="Key"
          required
          hint="Each key is sent once, so keep this the same every month. Rows with one key make one document."
          {...textAt('key')}
        />
        <TextField
          label="File name"
          placeholder={hasOwnFiles(spec) ? 'As in the ZIP' : undefined}
          hint="Here and in any text, {Column} stands for a cell."
          {...textAt('document', 'filename')}
        />
      </div>
      <hr />
      <SourceFields key={readTemplate(spec)} fields={documentFields(spec, capabilities)} {...props} />
    </Card>
  );
}

export function DestinationMapping(props: MappingProps): ReactNode {
  const { spec, columns, capabilities, onChange } = props;
  const steps = readSteps(spec);
  const [unticked, setUnticked] = useState<Step[]>([]);
  const names = new Set([
    ...capabilities.destinations.map(({ name }) => name),
    ...steps.map(({ destination }) => String(destination)),
  ]);
  const ticked = { steps, unticked };
  function save(changed: Ticked<Step>): void {
    setUnticked(changed.unticked);
    const known = steps.map(readStepId);
    onChange(
      changed.steps.reduce<Spec>(
        (result, step, index) =>
          known.includes(readStepId(step)) ? result : guessStep(result, index, columns, capabilities),
        { ...spec, deliveries: changed.steps },
      ),
    );
  }
  function drawStep([index, step]: [number, Step]): ReactNode {
    const fields = stepFields(spec, index, capabilities);
    const id = readStepId(step);
    return (
      <fieldset key={id} className="stack delivery-fields" aria-label={`Delivery ${id}`}>
        <FallbackNote step={step} />
        {fields.length > 0 && <SourceFields fields={fields} {...props} />}
        <FallbackChoice
          step={step}
          steps={steps}
          capabilities={capabilities}
          onChange={(fallback) => save(setFallback(ticked, id, fallback))}
        />
      </fieldset>
    );
  }
  return (
    <Card title="Destinations">
      <fieldset className="options" aria-label="Where to send them">
        {[...names].map((name) => {
          const info = capabilities.destinations.find((destination) => destination.name === name);
          const own = [...steps.entries()].filter(([, { destination }]) => destination === name);
          return (
            <BoxedChoice
              key={name}
              label={name}
              hint={info ? describeContract(info) : 'It is not in the config.'}
              checked={own.length > 0}
              onChange={(on) => save(tick(ticked, name, on))}
            >
              {own.map(drawStep)}
            </BoxedChoice>
          );
        })}
      </fieldset>
    </Card>
  );
}
