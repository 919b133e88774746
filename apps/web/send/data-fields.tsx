import type { ReactNode } from 'react';
import { withDefaults, withoutDefaults } from '../../../protocol/defaults';
import type { Template } from './draft';
import { chooseKind, isObject, readSchema } from './schema';
import { DataContext, SchemaField, SchemaFields } from './schema-field';

interface DataProps {
  path: string;
  template?: Template;
  /** Only what differs from the subject's defaults, as it is sent. */
  data?: Record<string, unknown>;
  onChange(data: Record<string, unknown> | undefined): void;
}

/** The fields of a template's data, with the subject's defaults filled in. */
export function DataFields({ path, template, data, onChange }: DataProps): ReactNode {
  const { defaults } = template ?? {};
  const schema = readSchema(template?.schema);
  const value = defaults ? withDefaults(data ?? {}, defaults) : data;
  const fields = {
    path,
    schema,
    value,
    onChange: (changed: unknown) =>
      onChange(isObject(changed) ? withoutDefaults(changed, defaults) : undefined),
  };
  return chooseKind(schema, value) === 'group' ? (
    <DataContext value={{ whole: value ?? {}, own: data ?? {} }}>
      <SchemaFields {...fields} />
    </DataContext>
  ) : (
    <SchemaField label="Data" required {...fields} />
  );
}
