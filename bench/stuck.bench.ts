import { inParallel } from '../src/kube/parallel.ts';
import type { Manifest } from '../src/model/object.ts';
import type { Report } from '../src/model/report.ts';
import { formatCount } from '../src/model/wording.ts';
import { startControlPlane } from '../src/testing/control-plane.ts';
import { startProxy } from '../src/testing/proxy/proxy.ts';
import { timeCommand, UNMOOR } from './support/command.ts';
import { createMany, createNamespaces, definitionOf } from './support/objects.ts';
import { announce, printFigures, sizeFlags } from './support/results.ts';

const TYPE = { apiVersion: 'stuck.bench.test/v1', kind: 'Widget' };

/** How many requests a scan sends when an operator has left objects stuck all over the cluster. */
export async function run(args: string[]): Promise<void> {
  const size = sizeFlags(args, { objects: 3000, namespaces: 300 });
  const plane = await startControlPlane({ controllerManager: false });
  const proxy = await startProxy(plane);
  try {
    const scan = async (exitCode: number): Promise<{ requests: number; report: Report }> => {
      const before = proxy.calls.length;
      const options = { env: { KUBECONFIG: proxy.kubeconfig }, exitCodes: [exitCode] };
      const { stdout } = await timeCommand([...UNMOOR, 'scan', '--stuck-after=0s', '-o', 'json'], options);
      return { requests: proxy.calls.length - before, report: JSON.parse(stdout) };
    };
    await plane.create(definitionOf(TYPE));
    const healthy = await scan(0);

    announce(`sticking ${formatCount(size.objects)} objects`);
    const namespaces = await createNamespaces(plane, size.namespaces, 'team');
    const widgetAt = (index: number): Manifest => ({
      ...TYPE,
      metadata: { namespace: namespaces[index % namespaces.length], name: `w${index}`, finalizers: ['bench.test/x'] },
    });
    const resource = await plane.resourceOf(widgetAt(0));
    await inParallel(await createMany(plane, size.objects, widgetAt), 32, (it) => plane.client.delete(resource, it));
    const { requests, report } = await scan(1);
    const found = report.findings.reduce((sum, { count }) => sum + count, 0);
    if (found !== size.objects || report.gaps.length > 0)
      throw new Error(`${found} objects were reported, with ${report.gaps.length} gaps`);

    printFigures(`scan: ${formatCount(size.objects)} stuck objects in ${size.namespaces} namespaces`, [
      { name: 'requests with nothing stuck', value: healthy.requests, unit: '' },
      { name: 'requests', value: requests, unit: '', atMost: 300 },
    ]);
  } finally {
    await proxy.stop();
    await plane.stop();
  }
}
