// `unmoor/testing`: a real control plane, a stand-in node, and faults to test an operator against.
export type { KubeObject, Manifest } from '../model/object.ts';
export { type ControlPlane, type ControlPlaneOptions, type Subject, startControlPlane } from './control-plane.ts';
export { type EventuallyOptions, eventually } from './eventually.ts';
export {
  type Exploration,
  type ExploreOptions,
  type Explorer,
  type ExplorerOptions,
  startExplorer,
} from './explorer/explorer.ts';
export { ExplorationError, type Failure, type RunResult } from './explorer/failure.ts';
export type { FaultKind } from './explorer/faults.ts';
export type { OperatorContext, OperatorUnderTest, Run, Scenario, ScenarioFactory } from './explorer/scenario.ts';
export type { TestCommand } from './node/command.ts';
export { type NodeOptions, type StandInNode, startNode } from './node/node.ts';
export type { ContainerContext, TestController } from './node/program.ts';
export type { Call } from './proxy/call.ts';
export { type FaultProxy, type ProxyOptions, startProxy, type Verdict } from './proxy/proxy.ts';
export { type AdmissionAnswer, type AdmissionRequest, startWebhook, type Webhook } from './webhook.ts';
