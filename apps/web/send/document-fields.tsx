import { Sparkles } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { safeFilename } from '../../../protocol/filename';
import { UPLOAD_TEMPLATE } from '../../../protocol/files';
import { mediaTypeOfName, PDF } from '../../../protocol/media-types';
import { OriginalLink } from '../delivery/corrections';
import type { Draft } from '../outbox/records';
import { Button } from '../ui/buttons';
import { Card } from '../ui/card';
import { Confirmation } from '../ui/confirmation';
import { Select, TextField } from '../ui/field';
import { DataFields } from './data-fields';
import { type DraftProps, formatTemplate, templateNamed, usualFilename } from './draft';
import { fieldId, useAdvice } from './problems';
import { isBlank, isObject } from './schema';
import { UploadField } from './upload-field';

/** Looking at another template must not cost what was typed for this one. */
function withTemplate({ document, otherDocuments = [] }: Draft, template?: string): Partial<Draft> {
  const earlier = otherDocuments.find((other) => other.template === template);
  return {
    document: { ...earlier, template, filename: document.filename },
    otherDocuments: [...otherDocuments.filter((other) => other !== earlier), document],
  };
}

interface DocumentProps extends DraftProps {
  /** Only a preview shows which type of file a template makes. */
  previewType?: string;
}

export function DocumentFields({
  capabilities,
  draft,
  previewType = PDF,
  onChange,
}: DocumentProps): ReactNode {
  const { templates, limits } = capabilities;
  const filenameError = useAdvice('document.filename');
  const [isAsking, setAsking] = useState(false);
  // Counted, so that the groups which a sample fills are drawn anew, and open.
  const [samples, setSamples] = useState(0);
  const source = draft.document;
  const change = (part: Partial<Draft['document']>): void =>
    onChange(({ document }) => ({ document: { ...document, ...part } }));
  const template = templateNamed(source.template, capabilities);

  const usual = usualFilename(draft, capabilities);
  const filename = source.filename?.trim() || usual;
  const mediaType = source.template
    ? previewType
    : (mediaTypeOfName(draft.uploadName) ?? mediaTypeOfName(filename));
  const delivered = filename && safeFilename(filename, '…', mediaType);

  function fillInSample(): void {
    // What the subject has defaults for stays as they have it.
    const sample = Object.entries(template?.sample ?? {}).filter(
      ([name]) => !(name in (template?.defaults ?? {})),
    );
    change({ data: Object.fromEntries(sample) });
    setSamples(samples + 1);
    setAsking(false);
  }

  const options = templates.map((each): [string, string] => [each.name, formatTemplate(each)]);
  if (source.template && !template) options.push([source.template, `${source.template} (no longer there)`]);
  const sampleButton = isObject(template?.sample) && !draft.corrects && (
    <Button kind="quiet" onClick={() => (isBlank(source.data) ? fillInSample() : setAsking(true))}>
      <Sparkles /> Fill in the sample
    </Button>
  );
  return (
    <Card title="Document" aside={sampleButton}>
      <div className="fields">
        {!source.from && (
          <Select
            id={fieldId('document.template')}
            label="Make it from"
            value={source.template ?? ''}
            options={[...options, ['', 'A file of my own']]}
            onChange={(name) => onChange((latest) => withTemplate(latest, name || undefined))}
          />
        )}
        <TextField
          id={fieldId('document.filename')}
          label="File name"
          hint={delivered === filename ? undefined : `It arrives as “${delivered}”.`}
          error={filenameError}
          value={source.filename ?? usual ?? ''}
          placeholder={usual}
          onChange={(typed) => change({ filename: typed })}
          onBlur={() => source.filename?.trim() === '' && change({ filename: undefined })}
        />
      </div>
      <hr />
      {source.from ? (
        <p>
          The same file as in <OriginalLink workflowId={source.from} />.
        </p>
      ) : source.template ? (
        <DataFields
          key={`${source.template} ${samples}`}
          path="document.data"
          template={template}
          data={source.data}
          onChange={(data) => change({ data })}
        />
      ) : (
        <>
          <UploadField
            limitBytes={limits.uploadBytes}
            isUploaded={Boolean(source.upload)}
            onChange={(chosen) =>
              onChange(({ document }) => ({
                document: { ...document, upload: chosen?.upload },
                uploadName: chosen?.filename,
              }))
            }
          />
          <fieldset className="stack about">
            <legend>What it is</legend>
            <p className="hint">
              This is optional. It lets you find the document later, words its mail, and catches a number that
              has gone before.
            </p>
            <DataFields
              path="document.about"
              template={templateNamed(UPLOAD_TEMPLATE, capabilities)}
              data={source.about}
              onChange={(about) => change({ about: about as typeof source.about })}
            />
          </fieldset>
        </>
      )}
      {isAsking && (
        <Confirmation
          title="Replace what you typed with the sample?"
          keep="Keep what I typed"
          confirm="Replace it"
          onConfirm={fillInSample}
          onClose={() => setAsking(false)}
        >
          The document’s fields are overwritten. The destinations stay, and so does a file name that you
          typed.
        </Confirmation>
      )}
    </Card>
  );
}
