import { useMutation } from '@tanstack/react-query';
import { isInvalidInput } from '../../../protocol/problems';
import { checkUploadSize, mediaTypeOfUpload } from '../../../protocol/upload';
import { describeError, GatewayProblem } from '../api/http';
import { useSession } from '../api/session';
import { upload } from '../api/uploads';
import { saveFile } from '../outbox/files';
import { announce } from '../shell/announcer';
import { adviceFor } from './problems';

export interface Uploaded {
  upload: string;
  filename: string;
  bytes: number;
}

function failureText(error: Error): string {
  const problems = isInvalidInput(error)
    ? error.problems
    : error instanceof GatewayProblem && error.problem.problems;
  return adviceFor(problems || []) ?? `${describeError(error)} Choose the file again.`;
}

/** Uploads the files of an input, and tells of each as it is stored. It stops at the first that fails. */
export function useUpload(onUploaded: (file: Uploaded) => void): {
  choose(input: HTMLInputElement): void;
  isPending: boolean;
  failure?: string;
} {
  const caller = useSession().id;
  const { mutate, isPending, error } = useMutation({
    async mutationFn({ files, isLatest }: { files: File[]; isLatest(): boolean }): Promise<void> {
      for (const file of files) {
        checkUploadSize(file.size);
        // A copy, since a browser may keep only the path of a chosen file.
        const bytes = new Uint8Array(await file.arrayBuffer());
        const content = new Blob([bytes], { type: mediaTypeOfUpload(bytes, file.name) });
        const digest = await upload(content, caller);
        await saveFile(caller, digest, content);
        if (!isLatest()) return;
        onUploaded({ upload: digest, filename: file.name, bytes: file.size });
        announce(`${file.name} is uploaded.`);
      }
    },
  });

  function choose(input: HTMLInputElement): void {
    const files = [...(input.files ?? [])];
    // Of one file, a slow upload must not take the place of one that was chosen after it.
    const isLatest = (): boolean => input.multiple || (input.isConnected && input.files?.[0] === files[0]);
    if (input.multiple) input.value = '';
    function onError(failure: Error): void {
      input.value = '';
      announce(failureText(failure));
    }
    mutate({ files, isLatest }, { onError });
  }
  return { choose, isPending, failure: error ? failureText(error) : undefined };
}
