import { groupBy } from '../../model/collections.ts';
import { type ShownRelease, UNNAMED } from '../../model/excerpt.ts';
import type { Ref } from '../../model/ref.ts';
import { concerning, type Evidence, type Finding, type Remedy } from '../../model/report.ts';
import { namespaceArgs, quote } from '../advice.ts';

const OWNER = String.raw`jsonpath={.metadata.annotations.meta\.helm\.sh/release-name}`;
const UNDER_WAY = /^(pending-|uninstalling)/;

/** Helm's record cannot tell an operation that died from one that still runs. An error beside it can. */
export function findingsInReleases(shown: readonly ShownRelease[]): Finding[] {
  const names = new Set(shown.flatMap(({ name }) => name ?? []));
  const only = names.size === 1 ? [...names][0] : undefined;
  return [...groupBy(shown, ({ name = only }) => name)].flatMap(([name, namesakes]) => {
    const namespaces = new Set(namesakes.flatMap(({ namespace }) => namespace ?? []));
    const home = namespaces.size === 1 ? [...namespaces][0] : undefined;
    return [...groupBy(namesakes, ({ namespace = home }) => namespace)].flatMap(([namespace, same]) =>
      judge({
        name,
        namespace,
        status: same.findLast((it) => it.status)?.status,
        error: same.findLast((it) => it.error)?.error,
      }),
    );
  });
}

function judge({ name, namespace, status = '', error }: ShownRelease): Finding[] {
  const isUnderWay = UNDER_WAY.test(status);
  // To install a second time under one name is a mistake, and no fault of the release.
  const isNameTaken = /name that is still in use/.test(error ?? '');
  if (!isUnderWay && (!error || (isNameTaken && status === 'deployed'))) return [];
  const object = { kind: 'Release', name: name ?? UNNAMED, ...(namespace && { namespace }) };
  const release = name ? `Helm release ${name}` : 'A Helm release';
  const [, kind, inTheWay, within] =
    /(\w+) "([^"]+)" in namespace "([^"]*)" exists and cannot be imported/.exec(error ?? '') ?? [];
  const culprit = kind && inTheWay ? { kind, name: inTheWay, ...(within && { namespace: within }) } : undefined;
  const evidence: Evidence[] = [
    ...(error ? [{ source: 'output' as const, text: quote(error) }] : []),
    ...(status ? [{ source: 'helm' as const, text: `its status is ${status}` }] : []),
  ];
  const summary = culprit
    ? `${release} cannot take over ${kind} ${inTheWay}, which exists and is not its own`
    : isUnderWay
      ? `${release} is ${status}${error ? ', and Helm has failed on it' : '; the input does not show whether Helm still runs'}`
      : `${release} ${error?.includes('another operation') ? 'has an operation that has not ended' : `may be stuck: "${quote(error ?? '')}"`}`;
  const remedy = culprit ? askOwnerOf(culprit) : settle(name, namespace, isUnderWay);
  const confidence = error && (isUnderWay || !isNameTaken) ? 'likely' : 'possible';
  const remedies = [remedy, ...(name ? [onCluster(name, namespace)] : [])];
  const names = { ...concerning([object]), ...(culprit && { culprit }) };
  return [{ cause: 'release-stuck', confidence, summary, ...names, evidence, remedies }];
}

function askOwnerOf({ kind, name, namespace }: Ref): Remedy {
  const argv = ['kubectl', 'get', `${kind.toLowerCase()}/${name}`, ...namespaceArgs(namespace), '-o', OWNER];
  return { summary: 'See which release it belongs to, if any.', argv };
}

function onCluster(name: string, namespace: string | undefined): Remedy {
  const argv = ['unmoor', 'why', '--helm-release', name, ...namespaceArgs(namespace)];
  return { summary: 'With access to the cluster, this finds what is in its way.', argv };
}

function settle(name: string | undefined, namespace: string | undefined, isUnderWay: boolean): Remedy {
  if (!name)
    return {
      summary: 'See which release it is.',
      argv: ['helm', 'list', '-A', '--pending', '--uninstalling', '--failed'],
    };
  const where = namespaceArgs(namespace);
  return isUnderWay
    ? {
        summary: 'See whether one of its hooks still runs, or has failed.',
        argv: ['kubectl', 'get', 'jobs,pods', ...where],
      }
    : { summary: 'See which operation it stopped in, and when.', argv: ['helm', 'history', name, ...where] };
}
