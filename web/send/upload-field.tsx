import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useContext } from 'react';
import { GatewayProblem, troubleOf } from '../api/http';
import { noticeSignOut, useSession } from '../api/session';
import { uploadPdf } from '../api/uploads';
import { saveFile } from '../outbox/forms';
import { announce } from '../shell/announcer';
import { Field } from '../ui/field';
import { size } from '../words/format';
import { adviceFor, fieldId, isWithin, ProblemsContext } from './problems';

const PATH = 'document.upload';

interface UploadProps {
  limitBytes: number;
  isUploaded: boolean;
  /** Called with nothing as soon as another file is chosen, so that the old one cannot be sent in its place. */
  onChange(chosen?: { upload: string; name: string }): void;
}

function failureText(error: Error): string {
  if (error instanceof RangeError) return error.message;
  const advice = error instanceof GatewayProblem && adviceFor(error.problem.problems ?? []);
  return advice || `${troubleOf(error)} Choose the file again.`;
}

export function UploadField({ limitBytes, isUploaded, onChange }: UploadProps): ReactNode {
  const caller = useSession().id;
  const problems = useContext(ProblemsContext).filter((problem) => isWithin(problem, PATH));
  const { mutate, isPending, error } = useMutation({
    networkMode: 'always',
    async mutationFn(file: File): Promise<string> {
      if (file.size > limitBytes)
        throw new RangeError(`This is larger than ${size(limitBytes)}; compress or split the PDF.`);
      // A copy, since a browser may keep only the path of a chosen file.
      const content = new Blob([await file.arrayBuffer()]);
      const digest = await uploadPdf(content, caller);
      await saveFile(caller, digest, content);
      return digest;
    },
  });

  function choose(input: HTMLInputElement): void {
    const file = input.files?.[0];
    if (!file) return;
    onChange();
    mutate(file, {
      onSuccess(upload) {
        onChange({ upload, name: file.name });
        announce('The PDF is uploaded.');
      },
      onError(failure) {
        input.value = '';
        noticeSignOut(failure);
        announce(failureText(failure));
      },
    });
  }

  const idle = isUploaded
    ? 'Uploaded. It goes nowhere until you submit.'
    : `Up to ${size(limitBytes)}. It is sent exactly as it is.`;
  return (
    <Field
      id={fieldId(PATH)}
      label="PDF file"
      required
      hint={isPending ? 'Uploading…' : idle}
      error={error ? failureText(error) : isPending ? undefined : adviceFor(problems)}
    >
      {(control) => (
        <input
          {...control}
          type="file"
          accept="application/pdf,.pdf"
          onChange={({ target }) => choose(target)}
        />
      )}
    </Field>
  );
}
