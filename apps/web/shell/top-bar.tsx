import {
  Bell,
  ChartColumn,
  FileText,
  FlaskConical,
  Layers,
  LogOut,
  type LucideIcon,
  Plus,
  UserSearch,
} from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation, useSearchParams } from 'wouter';
import { useCapabilities } from '../api/queries';
import { signOut, useSession } from '../api/session';
import icon from '../icon.svg';
import { useAttentionCount } from '../list/attention-count';
import { useEntries } from '../outbox/outbox';
import { useReviewCount } from '../review/queue';
import { Button, IconButton } from '../ui/buttons';

interface TabProps {
  href: string;
  icon: LucideIcon;
  children: string;
  count?: number | string;
  /** What is counted, for a screen reader. */
  unit?: string;
}

const ATTENTION = '/?attention=true';

function Tab({ href, icon: Icon, children, count, unit }: TabProps): ReactNode {
  const [[location], [params]] = [useLocation(), useSearchParams()];
  const path = location === '/' && params.get('attention') ? ATTENTION : location;
  return (
    <Link href={href} aria-current={path === href || path.startsWith(`${href}/`) ? 'page' : undefined}>
      <Icon />
      {children}
      {Boolean(count) && (
        <span className="count">
          {count}
          <span className="unseen"> {unit}</span>
        </span>
      )}
    </Link>
  );
}

const AttentionTab = (): ReactNode => (
  <Tab href={ATTENTION} icon={Bell} count={useAttentionCount()} unit="to do">
    Needs attention
  </Tab>
);

export function TopBar(): ReactNode {
  const { name, subject, roles, actions } = useSession();
  const isSender = roles.includes('sender');
  const capabilities = useCapabilities().data;
  const hasSandbox = capabilities?.destinations.some(({ sandbox }) => sandbox);
  const reviews = useReviewCount();
  const unsent = useEntries().filter(({ kind }) => kind === 'request').length;

  return (
    <header className="top-bar">
      <Button kind="skip" onClick={() => document.querySelector('h1')?.focus()}>
        Skip to the content
      </Button>
      <Link href="/" className="brand">
        <img src={icon} alt="" /> Z29C
      </Link>
      <nav aria-label="Main">
        <Tab href="/" icon={FileText} count={unsent} unit="in your outbox">
          Deliveries
        </Tab>
        {capabilities?.search && actions.includes('dismiss') && <AttentionTab />}
        {isSender && (
          <Tab href="/send" icon={Plus}>
            New request
          </Tab>
        )}
        <Tab href="/batches" icon={Layers}>
          Batches
        </Tab>
        <Tab href="/review" icon={UserSearch} count={reviews} unit="waiting">
          Review
        </Tab>
        <Tab href="/figures" icon={ChartColumn}>
          Figures
        </Tab>
        {isSender && hasSandbox && (
          <Tab href="/sandbox" icon={FlaskConical}>
            Sandbox
          </Tab>
        )}
      </nav>
      <p className="who">
        <bdi>{name}</bdi> <bdi className="muted">{subject}</bdi>
      </p>
      <IconButton icon={LogOut} label="Sign out" title="Sign out" onClick={signOut} />
    </header>
  );
}
