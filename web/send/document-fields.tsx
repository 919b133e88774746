import { Sparkles } from 'lucide-react';
import { type ReactNode, useContext, useRef } from 'react';
import type { Capabilities } from '../../protocol/api';
import { Card } from '../ui/card';
import { Field, Select } from '../ui/field';
import { humanised } from '../words/format';
import { type Draft, usualFilename } from './draft';
import { adviceFor, fieldId, isWithin, ProblemsContext } from './problems';
import { isObject, kindOf, readSchema } from './schema';
import { SchemaField, SchemaFields } from './schema-field';
import { UploadField } from './upload-field';

type Source = Draft['document'];

interface DocumentProps {
  capabilities: Capabilities;
  source: Source;
  onChange(source: Source): void;
}

export function DocumentFields({
  capabilities: { templates, limits },
  source,
  onChange,
}: DocumentProps): ReactNode {
  const problems = useContext(ProblemsContext);
  // Looking at another template must not cost what was typed for this one.
  const setAside = useRef(new Map<string, Source>());
  const template = templates.find(({ name }) => name === source.template);
  const schema = readSchema(template?.schema);
  const data = {
    path: 'document.data',
    schema,
    value: source.data,
    onChange: (changed: unknown) => onChange({ ...source, data: isObject(changed) ? changed : undefined }),
  };

  function choose(name: string): void {
    setAside.current.set(source.template ?? '', source);
    onChange(setAside.current.get(name) ?? { template: name || undefined });
  }

  const options = templates.map(({ name, schema }): [string, string] => [
    name,
    readSchema(schema).title ?? humanised(name),
  ]);
  if (source.template && !template) options.push([source.template, `${source.template} (no longer there)`]);
  const sampleButton = isObject(template?.sample) && (
    <button type="button" className="button quiet" onClick={() => data.onChange(template.sample)}>
      <Sparkles /> Fill in the sample
    </button>
  );
  return (
    <Card title="Document" aside={sampleButton}>
      <div className="fields">
        <Select
          id={fieldId('document.template')}
          label="Make it from"
          value={source.template ?? ''}
          options={[...options, ['', 'A PDF of my own']]}
          onChange={choose}
        />
        <Field
          id={fieldId('document.filename')}
          label="File name"
          error={adviceFor(problems.filter((problem) => isWithin(problem, 'document.filename')))}
        >
          {(control) => (
            <input
              {...control}
              dir="auto"
              value={source.filename ?? ''}
              placeholder={usualFilename(source)}
              onChange={({ target }) => onChange({ ...source, filename: target.value })}
            />
          )}
        </Field>
      </div>
      <hr />
      {!source.template ? (
        <UploadField
          limitBytes={limits.uploadBytes}
          isUploaded={Boolean(source.upload)}
          onChange={(chosen) => onChange({ ...chosen })}
        />
      ) : kindOf(schema, source.data) === 'group' ? (
        <SchemaFields key={source.template} {...data} />
      ) : (
        <SchemaField label="Data" required {...data} />
      )}
    </Card>
  );
}
