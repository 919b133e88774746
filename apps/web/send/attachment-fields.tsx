import { Plus, Trash2 } from 'lucide-react';
import { type ReactNode, useContext, useState } from 'react';
import { type Capabilities, pageSchema } from '../../../protocol/api';
import { MAX_ATTACHMENTS } from '../../../protocol/files';
import type { Status } from '../../../protocol/status';
import type { Rendering } from '../api/previews';
import { useJson } from '../api/queries';
import { OriginalLink } from '../delivery/corrections';
import { type DraftAttachment, randomId } from '../outbox/records';
import { Button, IconButton } from '../ui/buttons';
import { Card } from '../ui/card';
import { DocumentLine } from '../ui/document-line';
import { TextField } from '../ui/field';
import { FileView } from '../ui/pdf-view';
import { useSettled } from '../ui/use-settled';
import { size } from '../words/format';
import { formatTitle } from '../words/states';
import { DataFields } from './data-fields';
import { type DraftProps, formatTemplate, lacksFile, templateNamed, usualFilename } from './draft';
import { SourceNotices } from './original';
import { Dimmed } from './preview';
import { adviceFor, fieldId, isWithin, ProblemsContext, useOwnAdvice } from './problems';
import { Folded } from './schema-field';
import { AttachField } from './upload-field';
import type { Chosen } from './use-upload';

const MATCHES_SHOWN = 5;

type Add = (attachment: Omit<DraftAttachment, 'id'>) => void;

function EarlierDocuments({ onAdd }: { onAdd: Add }): ReactNode {
  const [typed, setTyped] = useState('');
  const q = useSettled(typed.trim());
  const query = new URLSearchParams({ q, limit: String(MATCHES_SHOWN) });
  const { data } = useJson(pageSchema, `deliveries?${query}`, { enabled: q !== '' });
  const found = typed ? data?.deliveries.filter(({ artifact }) => artifact) : undefined;
  function attach({ workflowId, artifact }: Status): void {
    onAdd({ from: workflowId, filename: artifact?.filename, bytes: artifact?.bytes });
    setTyped('');
  }
  return (
    <>
      <TextField
        label="Attach a document that was sent before"
        hint={
          found?.length === 0 ? 'No delivery matches that.' : 'Find it by its number, customer or address.'
        }
        type="search"
        value={typed}
        onChange={setTyped}
      />
      {found?.map((status) => (
        <div key={status.workflowId} className="row">
          <Button onClick={() => attach(status)}>
            <Plus /> Attach <bdi>{formatTitle(status)}</bdi>
          </Button>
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
  isStale: boolean;
  isUploading: boolean;
  onChange(attachment?: DraftAttachment): void;
}

function AttachmentRow(props: RowProps): ReactNode {
  const { attachment, index, capabilities, preview, isStale, isUploading, onChange } = props;
  const { template, data, filename, from, bytes, failure } = attachment;
  const isOnItsWay = lacksFile(attachment) && isUploading && !failure;
  const lack =
    lacksFile(attachment) && !isOnItsWay
      ? `It is not attached. ${failure ?? 'Its upload was cut off. Choose the file again.'}`
      : undefined;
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
      <TextField
        label="Name of the attachment"
        hint={isOnItsWay ? 'Uploading…' : bytes ? size(bytes) : undefined}
        error={lack ?? adviceFor(problems)}
        value={filename ?? usual ?? ''}
        placeholder={usual}
        onChange={(typed) => onChange({ ...attachment, filename: typed })}
      />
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
        <Folded label="Preview" path={`${path}.preview`}>
          <Dimmed when={isStale}>
            <FileView file={preview} name={filename || usual} />
          </Dimmed>
        </Folded>
      )}
      <IconButton icon={Trash2} label={`Remove attachment ${index + 1}`} onClick={() => onChange()} />
    </fieldset>
  );
}

interface AttachmentsProps extends DraftProps {
  renderings: Rendering[];
  isStale: boolean;
  isUploading: boolean;
  onBusy(isBusy: boolean): void;
}

export function AttachmentFields({
  capabilities,
  draft,
  renderings,
  isStale,
  isUploading,
  onChange,
  onBusy,
}: AttachmentsProps): ReactNode {
  const { attachments = [] } = draft;
  const error = useOwnAdvice('attachments');
  const change = (update: (all: DraftAttachment[]) => DraftAttachment[]): void =>
    onChange((latest) => ({ attachments: update(latest.attachments ?? []) }));
  const add: Add = (attachment) => change((all) => [...all, { ...attachment, id: randomId() }]);
  const update = (id: string, part: Partial<DraftAttachment>): void =>
    change((all) => all.map((each) => (each.id === id ? { ...each, ...part } : each)));
  /** A file that is chosen again takes the place of its failed upload, also in each step's choice of files. */
  function choose(file: Chosen): void {
    onChange(({ attachments: all = [], deliveries }) => {
      const failed = all.find(
        (each) => lacksFile(each) && each.filename === file.filename && attachments.includes(each),
      );
      if (!failed) return { attachments: [...all, { ...file }] };
      return {
        attachments: all.map((each) => (each === failed ? { ...file } : each)),
        deliveries: deliveries.map((step) => ({
          ...step,
          fileIds: step.fileIds?.map((id) => (id === failed.id ? file.id : id)),
        })),
      };
    });
  }
  // The form itself speaks of the delivery whose document it sends or corrects.
  const sources = new Set(
    attachments.flatMap(({ from }) =>
      !from || from === draft.document.from || from === draft.corrects ? [] : from,
    ),
  );
  return (
    <Card title="Attachments">
      {attachments.map((attachment, index) => (
        <AttachmentRow
          key={attachment.id}
          {...{ attachment, index, capabilities, isStale, isUploading }}
          preview={renderings[index]?.file}
          onChange={(changed) =>
            change((all) => all.flatMap((each) => (each.id === attachment.id ? (changed ?? []) : each)))
          }
        />
      ))}
      {[...sources].map((workflowId) => (
        <SourceNotices key={workflowId} workflowId={workflowId} />
      ))}
      {error && (
        <p className="error" id={fieldId('attachments')} tabIndex={-1}>
          {error}
        </p>
      )}
      <AttachField
        label="Attach files"
        hint={`Up to ${MAX_ATTACHMENTS} files, and ${size(capabilities.limits.uploadBytes)} together. They go with each mail.`}
        onChosen={choose}
        onUploaded={({ upload }, id) => update(id, { upload })}
        onFailed={(failure, id) => update(id, { failure })}
        onBusy={onBusy}
      />
      <Folded label="Make an attachment, or take an earlier document">
        <div className="stack">
          <div className="row">
            {capabilities.templates.map((template) => (
              <Button key={template.name} onClick={() => add({ template: template.name })}>
                <Plus /> {formatTemplate(template)}
              </Button>
            ))}
          </div>
          {capabilities.search && <EarlierDocuments onAdd={add} />}
        </div>
      </Folded>
    </Card>
  );
}
