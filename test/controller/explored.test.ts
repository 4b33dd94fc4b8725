import { expect, test } from 'vitest';
import { createOperator as challenges } from '../../examples/challenges/operator.ts';
import { operator as clusterTopology } from '../../examples/cluster-topology/operator.ts';
import { operator as fleet } from '../../examples/fleet/operator.ts';
import { createOperator as networkTopology } from '../../examples/network-topology/operator.ts';
import { operator as selfManaged } from '../../examples/self-managed/operator.ts';
import { sampled } from '../support/sample.ts';
import {
  challengesScenario,
  clusterTopologyScenario,
  explorer,
  fleetScenario,
  networkTopologyScenario,
  SLOW,
  selfManagedScenario,
  useExplorer,
} from './scenarios.ts';

useExplorer();

// Each meets the faults of its own incident, and between them they meet all.
test.concurrent.for([
  ['fleet', fleetScenario(fleet), ['parent-recreated']],
  ['network-topology', networkTopologyScenario(networkTopology), ['dependency-deleted']],
  ['cluster-topology', clusterTopologyScenario(clusterTopology), ['refused-write', 'stale-read']],
  ['self-managed', selfManagedScenario(selfManaged), ['crash-before', 'missed-event']],
  ['challenges', challengesScenario(challenges), ['lost-reply', 'crash-after']],
])('the example %s survives its faults', SLOW, async ([_name, scenario, own]) => {
  const faults = sampled(own, undefined);
  const { runs, injected, unreached } = await explorer.explore(scenario, { quick: true, faults });
  if (!faults || faults.includes('crash-after')) expect(injected['crash-after']).toBeGreaterThan(3);
  for (const kind of own) expect(injected[kind], kind).toBeGreaterThan(1);
  expect(unreached.length).toBeLessThan(runs / 4);
});
