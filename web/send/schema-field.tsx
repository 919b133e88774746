import { Plus, Trash2 } from 'lucide-react';
import { type ReactNode, useContext, useRef, useState } from 'react';
import { flushSync } from 'react-dom';
import { Field } from '../ui/field';
import { humanised } from '../words/format';
import { INPUTS, isParagraph } from './inputs';
import { adviceFor, fieldId, isWithin, ProblemsContext, WarningsContext } from './problems';
import { isObject, itemsOf, kindOf, propertiesOf, rowsOf, type Schema } from './schema';

interface ValueProps {
  /** As the gateway names it in a problem, such as `document.data.items[0].quantity`. */
  path: string;
  schema: Schema;
  value: unknown;
  onChange(value: unknown): void;
}
type FieldProps = ValueProps & { label: string; required: boolean };

/** The fields of an object, in the schema's order. */
export function SchemaFields({ path, schema, value, onChange }: ValueProps): ReactNode {
  const given = isObject(value) ? value : {};
  return (
    <div className="fields">
      {propertiesOf(schema).map(([name, child]) => (
        <SchemaField
          key={name}
          path={`${path}.${name}`}
          label={child.title ?? humanised(name)}
          required={schema.required?.includes(name) ?? false}
          schema={child}
          value={given[name]}
          onChange={(changed) => onChange({ ...given, [name]: changed })}
        />
      ))}
    </div>
  );
}

/** Its content is made only once it is open, since a schema may contain itself. */
export function Folded({
  label,
  path,
  startsOpen,
  children,
}: {
  label: string;
  path: string;
  startsOpen: boolean;
  children: ReactNode;
}): ReactNode {
  const [open, setOpen] = useState(startsOpen);
  const isFaulty = useContext(ProblemsContext).some((problem) => isWithin(problem, path));
  return (
    <details
      className="wide"
      open={open || isFaulty}
      onToggle={({ currentTarget }) => setOpen(currentTarget.open)}
    >
      <summary>{label}</summary>
      {(open || isFaulty) && children}
    </details>
  );
}

function Group({ label, required, ...group }: FieldProps): ReactNode {
  const { description } = group.schema;
  const fields = (
    <>
      {description && <p className="hint">{description}</p>}
      <SchemaFields {...group} />
    </>
  );
  return required ? (
    <fieldset className="wide">
      <legend>{label}</legend>
      {fields}
    </fieldset>
  ) : (
    <Folded label={label} path={group.path} startsOpen={group.value !== undefined}>
      {fields}
    </Folded>
  );
}

function List({ path, label, required, schema, value, onChange }: FieldProps): ReactNode {
  const list = useRef<HTMLFieldSetElement>(null);
  const rows = rowsOf(schema, value, required);
  const error = adviceFor(useContext(ProblemsContext).filter(({ field }) => field === path));
  const items = itemsOf(schema);

  /** The button that was pressed may be gone afterwards, so focus is placed by hand. */
  function change(changed: unknown[], focus: string): void {
    flushSync(() => onChange(changed));
    list.current?.querySelector<HTMLElement>(focus)?.focus();
  }
  return (
    <fieldset ref={list} className="wide list" id={fieldId(path)} tabIndex={-1}>
      <legend>{label}</legend>
      {rows.map((row, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a row is known by its position alone
        <div key={index} className="list-row">
          <SchemaField
            path={`${path}[${index}]`}
            label={`${items.title ?? 'Row'} ${index + 1}`}
            required
            schema={items}
            value={row}
            onChange={(changed) => onChange(rows.with(index, changed))}
          />
          <button
            type="button"
            className="icon-button"
            aria-label={`Remove row ${index + 1} of ${label}`}
            onClick={() => change(rows.toSpliced(index, 1), ':scope > button')}
          >
            <Trash2 />
          </button>
        </div>
      ))}
      {error && <p className="error">{error}</p>}
      {rows.length < (schema.maxItems ?? Number.POSITIVE_INFINITY) && (
        <button
          type="button"
          className="button"
          onClick={() =>
            change([...rows, undefined], ':scope > div:last-of-type :is(input, textarea, select)')
          }
        >
          <Plus /> Add a row<span className="unseen"> to {label}</span>
        </button>
      )}
    </fieldset>
  );
}

export function SchemaField(props: FieldProps): ReactNode {
  const { path, label, required, schema, value, onChange } = props;
  const problems = useContext(ProblemsContext).filter((problem) => isWithin(problem, path));
  const warnings = useContext(WarningsContext).filter((warning) => isWithin(warning, path));
  const kind = kindOf(schema, value);
  if (kind === 'group') return <Group {...props} />;
  if (kind === 'list') return <List {...props} />;
  const { Input, hint } = INPUTS[kind];
  return (
    <Field
      id={fieldId(path)}
      label={label}
      hint={schema.description ?? hint}
      error={adviceFor(problems)}
      warning={adviceFor(warnings)}
      required={required}
      wide={kind === 'json' || (kind === 'text' && isParagraph(schema))}
    >
      {(control) => <Input control={control} schema={schema} value={value} onChange={onChange} />}
    </Field>
  );
}
