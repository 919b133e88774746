import type { ReactNode } from 'react';
import { size } from '../words/format';
import { DownloadLink } from './buttons';

interface LinksProps {
  files: { filename?: string; bytes?: number }[];
  /** Below `/v1/`. Attachments count from 1. */
  pathOf(position: number): string;
}

export const FileLinks = ({ files, pathOf }: LinksProps): ReactNode => (
  <ul className="changes">
    {files.map(({ filename, bytes }, index) => (
      <li key={filename} className="row">
        <DownloadLink path={pathOf(index + 1)}>
          <bdi>{filename}</bdi>
        </DownloadLink>
        {bytes !== undefined && <span className="hint">{size(bytes)}</span>}
      </li>
    ))}
  </ul>
);
