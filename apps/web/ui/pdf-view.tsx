import {
  ChevronLeft,
  ChevronRight,
  Download,
  FileText,
  FileX,
  type LucideIcon,
  Maximize2,
} from 'lucide-react';
import { type ReactNode, useEffect, useRef, useState } from 'react';
import { safeFilename } from '../../../protocol/filename';
import { PDF, usualExtension } from '../../../protocol/media-types';
import { Button, IconButton } from './buttons';
import { Empty } from './card';
import { Dialog } from './dialog';
import { Loading } from './loaded';
import { saveAs } from './save-file';

/** A sheet of paper with something other than a page on it. */
const Sheet = ({ children }: { children: ReactNode }): ReactNode => (
  <div className="sheet blank">{children}</div>
);

function Pages({ file, children }: { file: Blob; children: ReactNode }): ReactNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [wanted, setWanted] = useState(1);
  const [shown, setShown] = useState<{ text: string; pages: number } | 'unreadable'>();

  useEffect(() => {
    let current = true;
    // At twice the size shown, which stays sharp both when it is scaled down and on a dense screen.
    const pixels = (): number =>
      (canvas.current?.parentElement?.clientWidth ?? 0) * Math.max(2, devicePixelRatio);
    import('./draw-pdf')
      .then(({ drawPage }) => drawPage(file, wanted, pixels()))
      .then(({ image, text, pages }) => {
        if (!current || !canvas.current) return;
        // The old page stays until the new one is whole, so typing does not make it flash.
        Object.assign(canvas.current, { width: image.width, height: image.height });
        canvas.current.getContext('2d')?.drawImage(image, 0, 0);
        setShown({ text, pages });
      })
      .catch(() => current && setShown('unreadable'));
    return () => {
      current = false;
    };
  }, [file, wanted]);

  const { text, pages = 0 } = typeof shown === 'object' ? shown : {};
  const number = Math.min(wanted, pages);
  const turn = (label: string, to: number, icon: LucideIcon): ReactNode => {
    const exists = to >= 1 && to <= pages;
    return (
      <IconButton icon={icon} label={label} aria-disabled={!exists} onClick={() => exists && setWanted(to)} />
    );
  };
  return (
    <div className="pdf">
      <div className="row spread pdf-tools">
        <span className="row hint">
          {pages > 1 && turn('Previous page', number - 1, ChevronLeft)}
          {pages > 0 && `Page ${number} of ${pages}`}
          {pages > 1 && turn('Next page', number + 1, ChevronRight)}
        </span>
        {children}
      </div>
      <canvas
        ref={canvas}
        className="sheet"
        hidden={!pages}
        role="img"
        aria-label={`Page ${number} of ${pages}`}
      />
      <p className="unseen">{text}</p>
      {!pages && (
        <Sheet>{shown ? <Empty icon={FileX} title="This PDF cannot be shown here" /> : <Loading />}</Sheet>
      )}
    </div>
  );
}

function PdfView({ file }: { file: Blob }): ReactNode {
  const [enlarged, setEnlarged] = useState(false);
  const close = (): void => setEnlarged(false);
  return (
    <>
      <Pages file={file}>
        <Button kind="quiet" onClick={() => setEnlarged(true)}>
          <Maximize2 /> Enlarge
        </Button>
      </Pages>
      {enlarged && (
        <Dialog title="The document" onClose={close}>
          <Pages file={file}>
            <Button onClick={close}>Close</Button>
          </Pages>
        </Dialog>
      )}
    </>
  );
}

/** A file that 0.1.0 saved has no type, and is a PDF. */
export const readType = (file?: Blob): string => file?.type.split(';')[0] || PDF;

interface FileProps {
  file?: Blob;
  /** With one, a file that cannot be shown can be downloaded. */
  name?: string;
  /** They stand in its place while there is no file. */
  children?: ReactNode;
}

/** Only a PDF is ever opened here. */
export function FileView({ file, name, children }: FileProps): ReactNode {
  if (!file) return <Sheet>{children}</Sheet>;
  const type = readType(file);
  if (type === PDF) return <PdfView file={file} />;
  const filename = safeFilename(name, 'Preview', type);
  return (
    <div className="stack">
      <Empty icon={FileText} title={`No preview for ${usualExtension(type).toUpperCase()} files`}>
        It is sent exactly as it is.
      </Empty>
      {name && (
        <Button onClick={() => saveAs(file, filename)}>
          <Download /> Download {filename}
        </Button>
      )}
    </div>
  );
}
