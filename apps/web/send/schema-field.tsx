import { Plus, Trash2 } from 'lucide-react';
import { createContext, type ReactNode, useContext, useEffect, useRef, useState } from 'react';
import { flushSync } from 'react-dom';
import { Button, IconButton } from '../ui/buttons';
import { Field } from '../ui/field';
import { humanised } from '../words/format';
import { askAbout } from './amounts';
import { Answers } from './answers';
import { INPUTS, isParagraph } from './inputs';
import {
  adviceFor,
  fieldId,
  isWithin,
  ProblemsContext,
  useAdvice,
  useOwnAdvice,
  WarningsContext,
} from './problems';
import {
  chooseKind,
  isBlank,
  isNeededFor,
  isObject,
  listRows,
  readItems,
  readProperties,
  type Schema,
} from './schema';

interface ValueProps {
  /** As the gateway names it in a problem, such as `document.data.items[0].quantity`. */
  path: string;
  schema: Schema;
  value: unknown;
  onChange(value: unknown): void;
}
type FieldProps = ValueProps & { label: string; required: boolean };

/** The data that the form is for, with the subject's defaults and without. */
export const DataContext = createContext<Record<'whole' | 'own', Record<string, unknown>>>({
  whole: {},
  own: {},
});

const groupsLast = ([, a]: [string, Schema], [, b]: [string, Schema]): number =>
  Number(chooseKind(a) === 'group') - Number(chooseKind(b) === 'group');

/**
 * The fields of an object, in the schema's order. Extra ones are folded away, unless they are needed or came filled in.
 * Sections come last, and stay shut while they hold only defaults.
 */
export function SchemaFields({ path, schema, value, onChange }: ValueProps): ReactNode {
  const given = isObject(value) ? value : {};
  const { whole, own } = useContext(DataContext);
  // As at first, or a field would move while it is typed in.
  const [filled] = useState(() => Object.keys(given).filter((name) => !isBlank(given[name])));
  const properties = readProperties(schema);
  const all = properties.filter(([, child]) => !child['x-section']);
  const extras = all.filter(
    ([name, child]) => child['x-extra'] && !isNeededFor(child, whole) && !filled.includes(name),
  );
  const sections = [...new Set(properties.flatMap(([, child]) => child['x-section'] || []))];
  const field = ([name, child]: (typeof all)[number]): ReactNode => (
    <SchemaField
      key={name}
      path={`${path}.${name}`}
      label={child.title ?? humanised(name)}
      required={schema.required?.includes(name) ?? false}
      schema={child}
      value={given[name]}
      onChange={(changed) => onChange({ ...given, [name]: changed })}
    />
  );
  return (
    <div className="fields">
      {all.filter((each) => !extras.includes(each)).map(field)}
      {sections.map((section) => {
        const members = properties.filter(([, child]) => child['x-section'] === section);
        return (
          <Folded
            key={section}
            label={section}
            className="wide section"
            path={members.map(([name]) => `${path}.${name}`)}
            startsOpen={members.some(([name]) => !isBlank((given === whole ? own : given)[name]))}
            isNeeded={members.some(([, child]) => isNeededFor(child, whole))}
          >
            <div className="fields">{members.toSorted(groupsLast).map(field)}</div>
          </Folded>
        );
      })}
      {extras.length > 0 && (
        <Folded
          label={`More${schema.title ? ` about the ${schema.title.toLowerCase()}` : ''}`}
          path={extras.map(([name]) => `${path}.${name}`)}
        >
          <div className="fields">{extras.map(field)}</div>
        </Folded>
      )}
    </div>
  );
}

/** Its content is made only once it is open, since a schema may contain itself. */
export function Folded({
  label,
  path = [],
  startsOpen = false,
  isNeeded = false,
  className = 'wide',
  children,
}: {
  label: string;
  /** It opens for a problem there. */
  path?: string | string[];
  startsOpen?: boolean;
  /** It opens when this becomes true. */
  isNeeded?: boolean;
  className?: string;
  children: ReactNode;
}): ReactNode {
  const [open, setOpen] = useState(startsOpen);
  useEffect(() => {
    if (isNeeded) setOpen(true);
  }, [isNeeded]);
  const isFaulty = useContext(ProblemsContext).some((problem) =>
    [path].flat().some((each) => isWithin(problem, each)),
  );
  return (
    <details
      className={className}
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
  const isNeeded = isNeededFor(group.schema, useContext(DataContext).whole);
  const fields = (
    <>
      {description && <p className="hint">{description}</p>}
      <SchemaFields {...group} />
    </>
  );
  return required || isNeeded ? (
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
  const rows = listRows(schema, value, required);
  const error = useOwnAdvice(path);
  const items = readItems(schema);
  // Counted, so that a row which moves up is drawn anew, and not with the folds of the one that was there.
  const [removals, setRemovals] = useState(0);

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
        <div key={`${removals} ${index}`} className="list-row">
          <SchemaField
            path={`${path}[${index}]`}
            label={`${items.title ?? 'Row'} ${index + 1}`}
            required
            schema={items}
            value={row}
            onChange={(changed) => onChange(rows.with(index, changed))}
          />
          <IconButton
            icon={Trash2}
            label={`Remove row ${index + 1} of ${label}`}
            onClick={() => {
              setRemovals(removals + 1);
              change(rows.toSpliced(index, 1), ':scope > button');
            }}
          />
        </div>
      ))}
      {error && <p className="error">{error}</p>}
      {rows.length < (schema.maxItems ?? Number.POSITIVE_INFINITY) && (
        <Button
          onClick={() =>
            change([...rows, undefined], ':scope > div:last-of-type :is(input, textarea, select)')
          }
        >
          <Plus /> Add a row<span className="unseen"> to {label}</span>
        </Button>
      )}
    </fieldset>
  );
}

export function SchemaField(props: FieldProps): ReactNode {
  const { path, label, required, schema, value, onChange } = props;
  const error = useAdvice(path);
  const warnings = useContext(WarningsContext).filter((warning) => isWithin(warning, path));
  const question = askAbout(value, schema.format, [useContext(DataContext).whole.locale]);
  const kind = chooseKind(schema, value);
  if (kind === 'group') return <Group {...props} />;
  if (kind === 'list') return <List {...props} />;
  const { Input, hint } = INPUTS[kind];
  return (
    <Field
      id={fieldId(path)}
      label={label}
      hint={schema.description ?? hint}
      error={error}
      warning={adviceFor(question ? [{ field: path, message: question.message }] : warnings)}
      required={required}
      wide={kind === 'json' || (kind === 'text' && isParagraph(schema))}
    >
      {(control) => (
        <>
          <Input control={control} schema={schema} value={value} onChange={onChange} />
          <Answers id={control.id} question={question} onChoose={onChange} />
        </>
      )}
    </Field>
  );
}
