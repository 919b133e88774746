import { Download } from 'lucide-react';
import type { ReactNode } from 'react';
import { size } from '../words/format';

interface LinksProps {
  files: { filename?: string; bytes?: number }[];
  /** Below `/v1/`. Attachments count from 1. */
  pathOf(position: number): string;
}

export const FileLinks = ({ files, pathOf }: LinksProps): ReactNode => (
  <ul className="changes">
    {files.map(({ filename, bytes }, index) => (
      <li key={filename} className="row">
        <a className="button quiet" href={`/v1/${pathOf(index + 1)}`} download>
          <Download /> <bdi>{filename}</bdi>
        </a>
        {bytes !== undefined && <span className="hint">{size(bytes)}</span>}
      </li>
    ))}
  </ul>
);
