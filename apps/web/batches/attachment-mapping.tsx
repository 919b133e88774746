import { Trash2 } from 'lucide-react';
import { type ReactNode, useEffect, useRef, useState } from 'react';
import { AttachField } from '../send/upload-field';
import type { Uploaded } from '../send/use-upload';
import { IconButton } from '../ui/buttons';
import { Card } from '../ui/card';
import { readAttachments, type Spec } from './mapping';
import type { MappingProps } from './mapping-fields';

interface AttachmentProps extends MappingProps {
  /** A chosen file is still on its way, or has failed. */
  onLacking(isLacking: boolean): void;
}

/** Files that go with every row, such as the terms. Those of a loaded spec are listed too. */
export function AttachmentMapping({ spec, onChange, onLacking }: AttachmentProps): ReactNode {
  const [isBusy, setBusy] = useState(false);
  const [failed, setFailed] = useState<{ name: string; failure: string }[]>([]);
  const names = useRef(new Map<string, string>());
  useEffect(() => onLacking(isBusy || failed.length > 0), [isBusy, failed, onLacking]);
  const forget = (name: string): void => setFailed((all) => all.filter((each) => each.name !== name));
  // An upload ends long after the render that began it.
  const latest = useRef(spec);
  latest.current = spec;
  function change(attachments: Spec[]): void {
    latest.current = { ...latest.current, attachments };
    onChange(latest.current);
  }
  /** A file of the same name is replaced, as last month's is once its upload has expired. */
  function add({ upload, filename: name }: Uploaded): void {
    const filename = name.replace(/[{}]/g, '$&$&');
    change([
      ...readAttachments(latest.current).filter((each) => each.filename !== filename),
      { filename, upload },
    ]);
  }
  return (
    <Card title="Attachments">
      {readAttachments(spec).map(({ file, filename = file }, index, all) => (
        <div key={String(filename)} className="row">
          <bdi>{String(filename)}</bdi>
          <IconButton
            icon={Trash2}
            label={`Remove ${filename}`}
            onClick={() => change(all.toSpliced(index, 1))}
          />
        </div>
      ))}
      {failed.map(({ name, failure }) => (
        <div key={name} className="row">
          <p className="caution" role="alert">
            <bdi>{name}</bdi>: {failure}
          </p>
          <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => forget(name)} />
        </div>
      ))}
      <AttachField
        label="Attach files to every mail"
        hint="Such as your terms. A spec that is used again after a week needs them attached again."
        onBusy={setBusy}
        onChosen={({ id, filename }) => {
          names.current.set(id, filename);
          forget(filename);
        }}
        onUploaded={add}
        onFailed={(failure, id) =>
          setFailed((all) => [...all, { name: names.current.get(id) ?? '', failure }])
        }
      />
    </Card>
  );
}
