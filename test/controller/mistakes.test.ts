import { expect, test } from 'vitest';
import { ExplorationError } from '../../src/testing/index.ts';
import * as missingSibling from '../incidents/mistakes/missing-sibling.ts';
import * as orphanBacklog from '../incidents/mistakes/orphan-backlog.ts';
import * as runawayCopies from '../incidents/mistakes/runaway-copies.ts';
import { sampled } from '../support/sample.ts';
import {
  clusterTopologyScenario,
  explorer,
  fleetScenario,
  networkTopologyScenario,
  SLOW,
  useExplorer,
} from './scenarios.ts';

useExplorer();

test.concurrent.for([
  [
    'missing-sibling',
    networkTopologyScenario(missingSibling.createOperator),
    /held by network-topology.*AWSCluster.* not found/s,
    'dependency-deleted',
  ],
  [
    'runaway-copies',
    clusterTopologyScenario(runawayCopies.operator),
    /DockerCluster\S* <run>\/\*: there are|each retry adds a DockerCluster/,
    'refused-write',
  ],
  [
    'orphan-backlog',
    fleetScenario(orphanBacklog.operator),
    /After parent-recreated.*Secret <run>-east\/shop-web is missing/s,
    'parent-recreated',
  ],
])('the explorer finds the mistake of %s', SLOW, async ([_name, scenario, finding, fault]) => {
  const error = await explorer
    .explore(scenario, { quick: true, faults: sampled([fault], undefined) })
    .catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ExplorationError);
  expect(error.message).toMatch(finding);
});
