import { useQuery } from '@tanstack/react-query';
import { Download, ExternalLink, FileClock, FileX } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { problemIn } from '../api/http';
import { type Evidence, fetchFile, useCapabilities } from '../api/queries';
import { RequestData } from '../operation/saved-request';
import { batchPath } from '../paths';
import { DownloadLink } from '../ui/buttons';
import { Card, Empty } from '../ui/card';
import { Copyable, Fact, Facts, Time, TimeFact } from '../ui/facts';
import { FileLinks } from '../ui/file-links';
import { Loading, useLastError } from '../ui/loaded';
import { FileView } from '../ui/pdf-view';
import { size } from '../words/format';
import { OriginalLink } from './corrections';
import type { DeliveryProps } from './milestones';

export function DocumentCard({ status: { workflowId, artifact }, evidence }: DeliveryProps): ReactNode {
  const path = `deliveries/${workflowId}/document`;
  const readable = artifact?.mediaType
    ? (evidence?.artifact?.attachments?.findLastIndex(({ lineage }) => lineage.readable) ?? -1)
    : -1;
  const shown = readable < 0 ? path : `deliveries/${workflowId}/files/${readable + 1}`;
  const query = useQuery({
    queryKey: ['document', shown, artifact?.digest],
    queryFn: ({ signal }) => fetchFile(shown, signal),
    enabled: Boolean(artifact),
    staleTime: Number.POSITIVE_INFINITY,
    gcTime: 0,
  });
  const error = useLastError(query);
  if (!artifact)
    return (
      <Card title="Document">
        <Empty icon={FileClock} title="No document has been made" />
      </Card>
    );
  const damage = problemIn(error, 'document-damaged');
  const download = <DownloadLink path={path}>Download, {size(artifact.bytes)}</DownloadLink>;
  return (
    <Card title="Document" aside={download}>
      <FileView file={query.data}>
        {damage ? (
          <Empty icon={FileX} title={damage.title}>
            {damage.detail}
          </Empty>
        ) : (
          <Loading error={error} />
        )}
      </FileView>
    </Card>
  );
}

export function AttachmentsCard({ evidence: { workflowId, artifact } }: { evidence: Evidence }): ReactNode {
  if (!artifact?.attachments) return null;
  return (
    <Card title="Attachments">
      <FileLinks
        files={artifact.attachments}
        pathOf={(position) => `deliveries/${workflowId}/files/${position}`}
      />
    </Card>
  );
}

export function DetailsCard({ status, evidence }: DeliveryProps): ReactNode {
  const { workflowId, key, keyExpiresAt, deadline, sender, batch, corrects, artifact, archived } = status;
  const temporal = useCapabilities().data?.temporalWorkflowsUrl;
  return (
    <Card title="Details">
      <Facts>
        <Fact name="Key">{key && <Copyable name="key" text={key} />}</Fact>
        <Fact name="Sent by">{sender}</Fact>
        <TimeFact name="Deadline" at={deadline} />
        <Fact name="Batch">
          {batch && <Link href={batchPath({ name: batch, run: status.batchRun })}>{batch}</Link>}
        </Fact>
        <Fact name="Corrects">{corrects && <OriginalLink workflowId={corrects} />}</Fact>
        <Fact name="Copy of">{status.copyOf && <OriginalLink workflowId={status.copyOf} />}</Fact>
        <Fact name="File name">{artifact?.filename}</Fact>
      </Facts>
      <details>
        <summary>For support</summary>
        <div className="stack">
          <Facts>
            <Fact name="Workflow">
              <Copyable name="workflow ID" text={workflowId} />
            </Fact>
            <Fact name="Key expiry">
              <span>
                Not before <Time at={keyExpiresAt} />
              </span>
            </Fact>
            <Fact name="Template">{artifact?.template}</Fact>
          </Facts>
          {evidence && <RequestData request={evidence.command} />}
        </div>
      </details>
      <div className="row">
        {temporal && !archived && (
          <a className="button" href={temporal + workflowId} target="_blank" rel="noreferrer">
            <ExternalLink /> Open in Temporal
          </a>
        )}
        {evidence && (
          <a
            className="button"
            href={`/v1/deliveries/${workflowId}/evidence`}
            download={`${workflowId}.json`}
          >
            <Download /> Evidence
          </a>
        )}
      </div>
    </Card>
  );
}
