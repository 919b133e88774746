import { type ReactNode, useEffect } from 'react';
import { Link, Route, Switch } from 'wouter';
import type { Session } from '../../protocol/api';
import { ActionToasts } from './actions/action-toasts';
import { queryClient } from './api/queries';
import { SessionContext, sessionState, useSession } from './api/session';
import { BatchPage } from './batches/batch-page';
import { BatchesPage } from './batches/batches-page';
import { UploadPage } from './batches/upload-page';
import { useCell } from './cell';
import { DeliveryPage } from './delivery/delivery-page';
import { FiguresPage } from './figures/figures-page';
import { FixPage } from './fix/fix-page';
import { ListPage } from './list/list-page';
import { OperationPage } from './operation/operation-page';
import { outbox } from './outbox/outbox';
import { startSender } from './outbox/sender';
import { QueuePage } from './review/queue-page';
import { SandboxPage } from './sandbox/sandbox-page';
import { SendPage } from './send/send-page';
import { Announcer } from './shell/announcer';
import { CrashGuard } from './shell/crash-guard';
import { LostEntries } from './shell/lost-entries';
import { SignIn } from './shell/sign-in';
import { TopBar } from './shell/top-bar';
import { Loading } from './ui/loaded';
import { Page } from './ui/page';

const NotASender = (): ReactNode => (
  <Page narrow title="You cannot send documents" lead="That needs a token with the role sender." />
);

function Pages(): ReactNode {
  const isSender = useSession().roles.includes('sender');
  return (
    <Switch>
      <Route path="/" component={ListPage} />
      <Route path="/send" component={isSender ? SendPage : NotASender} />
      <Route path="/operations/*" component={OperationPage} />
      <Route path="/deliveries/:id">{({ id }) => <DeliveryPage key={id} id={id} />}</Route>
      <Route path="/deliveries/:id/fix">
        {({ id }) => (isSender ? <FixPage key={id} id={id} /> : <NotASender />)}
      </Route>
      <Route path="/batches" component={BatchesPage} />
      <Route path="/batches/new" component={isSender ? UploadPage : NotASender} />
      <Route path="/batches/show" component={BatchPage} />
      <Route path="/review" component={QueuePage} />
      <Route path="/figures" component={FiguresPage} />
      <Route path="/sandbox" component={SandboxPage} />
      <Route>
        <Page title="There is no such page" narrow>
          <Link href="/">See your deliveries</Link>
        </Page>
      </Route>
    </Switch>
  );
}

function SignedIn({ session }: { session: Session }): ReactNode {
  const { opened } = useCell(outbox);
  useEffect(() => startSender(), []);
  // Nothing of a person stays in the page after their session.
  useEffect(() => () => queryClient.clear(), []);
  return (
    <SessionContext value={session}>
      <TopBar />
      <main>
        <LostEntries />
        <CrashGuard>{opened ? <Pages /> : <Loading />}</CrashGuard>
      </main>
      <ActionToasts />
    </SessionContext>
  );
}

export function App(): ReactNode {
  const state = useCell(sessionState);

  return (
    <>
      {state.is === 'signed-in' ? (
        <SignedIn session={state.session} />
      ) : (
        <main>{state.is === 'opening' ? <Loading error={state.error} /> : <SignIn why={state.why} />}</main>
      )}
      <Announcer />
    </>
  );
}
