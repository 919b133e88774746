import { useQuery } from '@tanstack/react-query';
import { CloudOff, FileText, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Problem } from '../../../protocol/problems';
import {
  attachmentsQuery,
  previewQuery,
  type Rendering,
  serialiseAttachments,
  serialiseFile,
  warningsQuery,
} from '../api/previews';
import type { SavedRequest } from '../outbox/records';
import { Card, Empty } from '../ui/card';
import { Loading } from '../ui/loaded';
import { FileView } from '../ui/pdf-view';
import { useSettled } from '../ui/use-settled';
import { fieldLabel, problemText } from './problems';

interface PreviewState {
  rendering: Rendering | 'loading' | 'unreachable';
  attachments: Rendering[];
  warnings: Problem[];
  /** False while it is still that of the document before the last change. */
  isCurrent: boolean;
}

/** Follows the files whenever the typing pauses, or `atOnce`. */
export function usePreview(request: SavedRequest, atOnce: boolean): PreviewState {
  const [text, others] = [serialiseFile(request.document), serialiseAttachments(request)];
  const [settled, settledOthers] = [useSettled(text, atOnce), useSettled(others, atOnce)];
  const attachments = useQuery(attachmentsQuery(settledOthers));
  const { data, errorUpdateCount, isPlaceholderData } = useQuery(previewQuery(settled));
  const warnings = useQuery(warningsQuery(settled)).data ?? [];
  const isUnreachable = errorUpdateCount > 0 && (!data || isPlaceholderData);
  return {
    rendering: isUnreachable ? 'unreachable' : (data ?? 'loading'),
    attachments: attachments.data ?? [],
    warnings,
    isCurrent:
      settled === text && settledOthers === others && !isPlaceholderData && !attachments.isPlaceholderData,
  };
}

interface PreviewProps {
  state: PreviewState['rendering'];
  request: SavedRequest;
}

function Placeholder({ state, request }: PreviewProps): ReactNode {
  if (state === 'loading') return <Loading />;
  if (state === 'unreachable')
    return (
      <Empty icon={CloudOff} title="No preview for now">
        The gateway did not answer. You can still submit: the request waits in your outbox.
      </Empty>
    );
  // A field that is still empty is no mistake yet.
  const fault = state.problems.find(({ message }) => !message.startsWith('is required'));
  if (fault)
    return (
      <Empty icon={TriangleAlert} title="The document cannot be made">
        {problemText(fault, request)}
      </Empty>
    );
  const [missing] = state.problems;
  return (
    <Empty icon={FileText} title="No preview yet">
      {missing
        ? `It appears once the required fields are filled in, such as ${fieldLabel(missing.field, request)}.`
        : 'Choose a file to see it here.'}
    </Empty>
  );
}

export function Preview(props: PreviewProps): ReactNode {
  const file = typeof props.state === 'object' ? props.state.file : undefined;
  return (
    <Card title="Preview">
      <FileView file={file}>
        <Placeholder {...props} />
      </FileView>
    </Card>
  );
}
