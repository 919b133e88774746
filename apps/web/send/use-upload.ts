import { useMutation } from '@tanstack/react-query';
import { isInvalidInput } from '../../../protocol/problems';
import { checkUploadSize, mediaTypeOfUpload } from '../../../protocol/upload';
import { describeError, GatewayProblem } from '../api/http';
import { noticeSignOut, useSession } from '../api/session';
import { upload } from '../api/uploads';
import { saveFile } from '../outbox/files';
import { randomId } from '../outbox/records';
import { announce } from '../shell/announcer';
import { adviceFor } from './problems';

export interface Uploaded {
  upload: string;
  filename: string;
  bytes: number;
}

export interface Chosen {
  id: string;
  filename: string;
  bytes: number;
}

export interface UploadEvents {
  onChosen?(file: Chosen): void;
  onUploaded(file: Uploaded, id: string): void;
  onFailed?(failure: string, id: string): void;
}

function failureText(error: unknown): string {
  const problems = isInvalidInput(error)
    ? error.problems
    : error instanceof GatewayProblem && error.problem.problems;
  return adviceFor(problems || []) ?? `${describeError(error)} Choose the file again.`;
}

async function storeFile(file: File, caller: string): Promise<string> {
  checkUploadSize(file.size);
  // A copy, since a browser may keep only the path of a chosen file.
  const bytes = new Uint8Array(await file.arrayBuffer());
  const content = new Blob([bytes], { type: mediaTypeOfUpload(bytes, file.name) });
  const digest = await upload(content, caller);
  await saveFile(caller, digest, content);
  return digest;
}

/** Uploads the files of an input in turn, and tells what became of each. */
export function useUpload({ onChosen, onUploaded, onFailed }: UploadEvents): {
  choose(input: HTMLInputElement): void;
  isPending: boolean;
  /** Of the files that were last chosen. */
  failure?: string;
} {
  const caller = useSession().id;
  const { mutate, isPending, data } = useMutation({
    async mutationFn({
      input,
      files,
    }: {
      input: HTMLInputElement;
      files: [string, File][];
    }): Promise<string[]> {
      const failures: string[] = [];
      for (const [id, file] of files) {
        const result = await storeFile(file, caller).catch((error: unknown) => {
          noticeSignOut(error);
          return { failure: failureText(error) };
        });
        // Of one file, a slow upload must not take the place of one that was chosen after it.
        if (!input.multiple && !(input.isConnected && input.files?.[0] === file)) break;
        if (typeof result === 'string') {
          onUploaded({ upload: result, filename: file.name, bytes: file.size }, id);
          announce(`${file.name} is uploaded.`);
        } else {
          const text = input.multiple ? `${file.name}: ${result.failure}` : result.failure;
          input.value = '';
          failures.push(text);
          onFailed?.(result.failure, id);
          announce(text);
        }
      }
      return failures;
    },
  });

  function choose(input: HTMLInputElement): void {
    const files = [...(input.files ?? [])].map((file): [string, File] => [randomId(), file]);
    if (input.multiple) input.value = '';
    for (const [id, { name, size }] of files) onChosen?.({ id, filename: name, bytes: size });
    mutate({ input, files });
  }
  return { choose, isPending, failure: data?.join(' ') || undefined };
}
