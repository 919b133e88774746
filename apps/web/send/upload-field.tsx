import { type ReactNode, useEffect } from 'react';
import { EXTENSIONS } from '../../../protocol/media-types';
import { InputField } from '../ui/field';
import { size } from '../words/format';
import { fieldId, useAdvice } from './problems';
import { type UploadEvents, type Uploaded, useUpload } from './use-upload';

const PATH = 'document.upload';
const ACCEPTED = EXTENSIONS.map((extension) => `.${extension}`).join();

interface UploadProps {
  limitBytes: number;
  isUploaded: boolean;
  /** Called with nothing as soon as another file is chosen, so that the old one cannot be sent in its place. */
  onChange(chosen?: Uploaded): void;
}

export function UploadField({ limitBytes, isUploaded, onChange }: UploadProps): ReactNode {
  const advice = useAdvice(PATH);
  const { choose, isPending, failure } = useUpload({ onUploaded: onChange });
  const idle = isUploaded
    ? 'Uploaded. It goes nowhere until you submit.'
    : `A PDF, XML, a spreadsheet or an image, up to ${size(limitBytes)}. It is sent exactly as it is.`;
  return (
    <InputField
      id={fieldId(PATH)}
      label="Your file"
      required
      hint={isPending ? 'Uploading…' : idle}
      error={failure ?? (isPending ? undefined : advice)}
      type="file"
      accept={ACCEPTED}
      onChange={({ target }) => {
        if (!target.files?.length) return;
        onChange();
        choose(target);
      }}
    />
  );
}

/** With `onFailed`, the caller shows what went wrong. */
interface AttachProps extends UploadEvents {
  label: string;
  hint: string;
  /** A form must not be submitted while a file is on its way. */
  onBusy?(isBusy: boolean): void;
}

export function AttachField({ label, hint, onBusy, ...events }: AttachProps): ReactNode {
  const { choose, isPending, failure } = useUpload(events);
  useEffect(() => {
    onBusy?.(isPending);
    return () => onBusy?.(false);
  }, [isPending, onBusy]);
  return (
    <InputField
      label={label}
      hint={isPending ? 'Uploading…' : hint}
      error={events.onFailed ? undefined : failure}
      type="file"
      multiple
      disabled={isPending}
      accept={ACCEPTED}
      onChange={({ target }) => choose(target)}
    />
  );
}
