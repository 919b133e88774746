import { useQuery } from '@tanstack/react-query';
import { Plus, Trash2 } from 'lucide-react';
import { type ReactNode, useContext, useState } from 'react';
import { type Capabilities, pageSchema } from '../../../protocol/api';
import { MAX_ATTACHMENTS } from '../../../protocol/files';
import type { Rendering } from '../api/previews';
import { reading } from '../api/queries';
import { OriginalLink } from '../delivery/corrections';
import { type Draft, type DraftAttachment, randomId } from '../outbox/records';
import { Card } from '../ui/card';
import { DocumentLine } from '../ui/document-line';
import { Field } from '../ui/field';
import { FileView } from '../ui/pdf-view';
import { useSettled } from '../ui/use-settled';
import { size } from '../words/format';
import { titleOf } from '../words/states';
import { DataFields } from './data-fields';
import { templateNamed, titleOfTemplate, usualFilename } from './draft';
import { adviceFor, fieldId, isWithin, ProblemsContext } from './problems';
import { Folded } from './schema-field';
import { AttachField } from './upload-field';

const MATCHES_SHOWN = 5;

type Add = (attachment: Omit<DraftAttachment, 'id'>) => void;

function EarlierDocuments({ onAdd }: { onAdd: Add }): ReactNode {
  const [typed, setTyped] = useState('');
  const q = useSettled(typed.trim());
  const query = new URLSearchParams({ q, limit: String(MATCHES_SHOWN) });
  const { data } = useQuery({
    queryKey: ['deliveries', String(query)],
    queryFn: reading(pageSchema, `deliveries?${query}`),
    enabled: q !== '',
  });
  const found = typed ? data?.deliveries.filter(({ artifact }) => artifact) : undefined;
  return (
    <>
      <Field
        label="Attach a document that was sent before"
        hint={
          found?.length === 0 ? 'No delivery matches that.' : 'Find it by its number, customer or address.'
        }
      >
        {(control) => (
          <input
            {...control}
            type="search"
            dir="auto"
            value={typed}
            onChange={({ target }) => setTyped(target.value)}
          />
        )}
      </Field>
      {found?.map((status) => (
        <div key={status.workflowId} className="row">
          <button
            type="button"
            className="button"
            onClick={() => {
              onAdd({
                from: status.workflowId,
                filename: status.artifact?.filename,
                bytes: status.artifact?.bytes,
              });
              setTyped('');
            }}
          >
            <Plus /> Attach <bdi>{titleOf(status)}</bdi>
          </button>
          <DocumentLine document={status.document} />
        </div>
      ))}
    </>
  );
}

interface RowProps {
  attachment: DraftAttachment;
  index: number;
  capabilities: Capabilities;
  preview?: Blob;
  onChange(attachment?: DraftAttachment): void;
}

function AttachmentRow({ attachment, index, capabilities, preview, onChange }: RowProps): ReactNode {
  const { template, data, filename, from, bytes } = attachment;
  const path = `attachments[${index}]`;
  const problems = useContext(ProblemsContext).filter(
    (each) => isWithin(each, path) && !isWithin(each, `${path}.data`),
  );
  const usual = usualFilename({ document: attachment }, capabilities);
  return (
    <fieldset
      className="list-row attachment stack"
      aria-label={`Attachment ${index + 1}`}
      id={fieldId(path)}
      tabIndex={-1}
    >
      <Field
        label="Name of the attachment"
        hint={bytes ? size(bytes) : undefined}
        error={adviceFor(problems)}
      >
        {(control) => (
          <input
            {...control}
            dir="auto"
            value={filename ?? usual ?? ''}
            placeholder={usual}
            onChange={({ target }) => onChange({ ...attachment, filename: target.value })}
          />
        )}
      </Field>
      {from && (
        <p className="hint">
          From <OriginalLink workflowId={from} />
        </p>
      )}
      {template && (
        <DataFields
          path={`${path}.data`}
          template={templateNamed(template, capabilities)}
          data={data}
          onChange={(changed) => onChange({ ...attachment, data: changed })}
        />
      )}
      {template && preview && (
        <Folded label="Preview" path={`${path}.preview`} startsOpen={false}>
          <FileView file={preview} />
        </Folded>
      )}
      <button
        type="button"
        className="icon-button"
        aria-label={`Remove attachment ${index + 1}`}
        onClick={() => onChange()}
      >
        <Trash2 />
      </button>
    </fieldset>
  );
}

interface AttachmentsProps {
  capabilities: Capabilities;
  draft: Draft;
  renderings: Rendering[];
  onChange(change: (draft: Draft) => Partial<Draft>): void;
  onBusy(isBusy: boolean): void;
}

export function AttachmentFields({
  capabilities,
  draft,
  renderings,
  onChange,
  onBusy,
}: AttachmentsProps): ReactNode {
  const { attachments = [] } = draft;
  const error = adviceFor(useContext(ProblemsContext).filter(({ field }) => field === 'attachments'));
  const change = (update: (all: DraftAttachment[]) => DraftAttachment[]): void =>
    onChange((latest) => ({ attachments: update(latest.attachments ?? []) }));
  const add: Add = (attachment) => change((all) => [...all, { ...attachment, id: randomId() }]);
  return (
    <Card title="Attachments">
      {attachments.map((attachment, index) => (
        <AttachmentRow
          key={attachment.id}
          {...{ attachment, index, capabilities }}
          preview={renderings[index]?.file}
          onChange={(changed) =>
            change((all) => all.flatMap((each) => (each.id === attachment.id ? (changed ?? []) : each)))
          }
        />
      ))}
      {error && (
        <p className="error" id={fieldId('attachments')} tabIndex={-1}>
          {error}
        </p>
      )}
      <AttachField
        label="Attach files"
        hint={`Up to ${MAX_ATTACHMENTS} files, and ${size(capabilities.limits.uploadBytes)} together. They go with each mail.`}
        onUploaded={(file) => add({ ...file })}
        onBusy={onBusy}
      />
      <Folded label="Make an attachment, or take an earlier document" path="no field" startsOpen={false}>
        <div className="stack">
          <div className="row">
            {capabilities.templates.map((template) => (
              <button
                key={template.name}
                type="button"
                className="button"
                onClick={() => add({ template: template.name })}
              >
                <Plus /> {titleOfTemplate(template)}
              </button>
            ))}
          </div>
          {capabilities.search && <EarlierDocuments onAdd={add} />}
        </div>
      </Folded>
    </Card>
  );
}
