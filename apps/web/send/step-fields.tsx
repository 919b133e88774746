// What one step of a form sends: its params, its wording and its files.
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { DestinationInfo } from '../../../protocol/api';
import { messageQuery } from '../api/previews';
import type { DraftDelivery } from '../outbox/records';
import { Choice, Select } from '../ui/field';
import { MessagePreview } from '../ui/message-view';
import { useSettled } from '../ui/use-settled';
import { humanised } from '../words/format';
import { DOCUMENT_ID } from './draft';
import { FallbackNote } from './fallback-fields';
import { Dimmed } from './preview';
import { fieldId, useAdvice } from './problems';
import { chooseKind, isBlank, readSchema, type Schema } from './schema';
import { Folded, SchemaField, SchemaFields } from './schema-field';
import { isInOrder, readStepId } from './steps';

/** What the steps of a form can send. */
export interface Contents {
  files: { id: string; name: string }[];
  messages: string[];
  /** For each step, the message that it would send as a mail, if the template has it. */
  chosen: (string | undefined)[];
  /** The document, as `serialiseForMessage` gives it. */
  document: string;
}

interface StepProps {
  info?: DestinationInfo;
  contents: Contents;
  deliveries: DraftDelivery[];
  index: number;
  onChange(delivery: DraftDelivery): void;
}

const OWN_WORDS = ['subject', 'text', 'html'];
/** Few mails need these, so they are folded away. */
const RARE = ['bcc', 'replyTo', 'html', 'headers'];

const withFields = (schema: Schema, isKept: (name: string) => boolean): Schema => ({
  ...schema,
  properties: Object.fromEntries(Object.entries(schema.properties ?? {}).filter(([name]) => isKept(name))),
});

function MailPreview({ document, name }: { document: string; name: string }): ReactNode {
  const settled = useSettled(document);
  const { isPlaceholderData } = useQuery(messageQuery(settled, name));
  return (
    <Dimmed when={settled !== document || isPlaceholderData}>
      <MessagePreview document={settled} name={name} />
    </Dimmed>
  );
}

function MailFields({
  contents,
  index,
  ...fields
}: Parameters<typeof SchemaFields>[0] & Pick<StepProps, 'contents' | 'index'>): ReactNode {
  const { schema, path, onChange } = fields;
  const params = (fields.value ?? {}) as Record<string, unknown>;
  const message = contents.messages.find((name) => name === params.message);
  const chosen = contents.messages.find((name) => name === contents.chosen[index]);
  const rare = RARE.filter((name) => !message || !OWN_WORDS.includes(name));
  const error = useAdvice(`${path}.message`);
  return (
    <>
      <SchemaFields
        {...fields}
        schema={withFields(
          schema,
          (name) => name !== 'message' && !OWN_WORDS.includes(name) && !RARE.includes(name),
        )}
      />
      {contents.messages.length > 0 && (
        <Select
          id={fieldId(`${path}.message`)}
          label="Wording"
          value={message ?? ''}
          error={error}
          options={[
            ['', 'My own words'],
            ...contents.messages.map((name): [string, string] => [
              name,
              `From the template: ${humanised(name)}`,
            ]),
          ]}
          onChange={(name) => onChange({ ...params, message: name || undefined })}
        />
      )}
      {!message && (
        <SchemaFields
          {...fields}
          schema={withFields(schema, (name) => OWN_WORDS.includes(name) && !RARE.includes(name))}
        />
      )}
      {chosen && !message && (
        <p className="hint">While these are empty, the mail has the template’s words.</p>
      )}
      <Folded
        label="More about the mail"
        path={rare.map((name) => `${path}.${name}`)}
        startsOpen={rare.some((name) => !isBlank(params[name]))}
      >
        <SchemaFields {...fields} schema={withFields(schema, (name) => rare.includes(name))} />
      </Folded>
      {chosen && <MailPreview document={contents.document} name={chosen} />}
    </>
  );
}

function FileChoice({ info, contents: { files }, deliveries, index, onChange }: StepProps): ReactNode {
  const path = `deliveries[${index}].files`;
  const error = useAdvice(path);
  const delivery = deliveries[index];
  if (!delivery || files.length < 2) return null;
  const all = files.map(({ id }) => id);
  const usual = info?.mail ? all : [DOCUMENT_ID];
  const chosen = delivery.fileIds?.filter((id) => all.includes(id)) ?? usual;
  // The usual choice is not kept, so that a mail also takes a file that is attached later.
  const choose = (ids: string[]): void =>
    onChange({ ...delivery, fileIds: String(ids) === String(usual) ? undefined : ids });
  return (
    <fieldset className="options" id={fieldId(path)} tabIndex={-1}>
      <legend>{info?.severalFiles ? 'It sends' : 'It takes one file'}</legend>
      {files.map(({ id, name }) => (
        <Choice
          key={id}
          group={info?.severalFiles ? undefined : path}
          label={name}
          checked={chosen.includes(id)}
          onChange={(on) =>
            choose(
              info?.severalFiles ? all.filter((each) => (each === id ? on : chosen.includes(each))) : [id],
            )
          }
        />
      ))}
      {error && <p className="error">{error}</p>}
    </fieldset>
  );
}

export function StepFields({ children, ...props }: StepProps & { children: ReactNode }): ReactNode {
  const { info, contents, deliveries, index, onChange } = props;
  const delivery = deliveries[index];
  if (!delivery) return null;
  const { after = [], params = {} } = delivery;
  const path = `deliveries[${index}].params`;
  const schema = readSchema(info?.params);
  const fields = {
    path,
    schema,
    value: delivery.params,
    onChange: (changed: unknown) => onChange({ ...delivery, params: changed as DraftDelivery['params'] }),
  };
  const isGroup = chooseKind(schema) === 'group';
  // Only those chosen earlier are offered, and none that would make a cycle.
  const offered = (delivery.fallbackFor ? [] : deliveries.slice(0, index))
    .map(readStepId)
    .filter((id) => isInOrder(deliveries.with(index, { ...delivery, after: [...after, id] })));
  const earlier = [...new Set([...offered, ...after])];
  const takesAny = !isGroup && info?.params.additionalProperties !== false;
  return (
    <fieldset className="stack delivery-fields" aria-label={`Delivery ${readStepId(delivery)}`}>
      <FallbackNote step={delivery} />
      {info?.mail ? (
        <MailFields {...fields} contents={contents} index={index} />
      ) : (
        isGroup && <SchemaFields {...fields} />
      )}
      <FileChoice {...props} />
      {earlier.map((id) => (
        <Choice
          key={id}
          label={`Only after ${id} has it`}
          checked={after.includes(id)}
          onChange={(on) =>
            onChange({ ...delivery, after: on ? [...after, id] : after.filter((other) => other !== id) })
          }
        />
      ))}
      {takesAny && (
        <Folded label="Extra fields" path={path} startsOpen={Object.keys(params).length > 0}>
          <SchemaField
            {...fields}
            label="Fields"
            required={false}
            schema={{ ...schema, description: 'As JSON, such as {"account": "42"}.' }}
          />
        </Folded>
      )}
      {children}
    </fieldset>
  );
}
