import type { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { type CallToolResult, McpServer } from '@modelcontextprotocol/server';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';
import type { ChangeRequest } from '../commands/change.ts';
import type { ConnectOptions } from '../commands/connect.ts';
import { messageOf, UsageError } from '../model/errors.ts';
import { headlineOf } from '../report/headline.ts';
import { bounded, NOTICE, quoted } from './bound.ts';
import { TOOLS, type Tool } from './tools.ts';

export interface McpOptions extends Pick<ChangeRequest, 'env' | 'rules' | 'connectionArgs'> {
  cluster: ConnectOptions;
  version: string;
}

const INSTRUCTIONS =
  'Use these tools when a Kubernetes object will not go away. Do not strip finalizers or finalize a namespace: that ' +
  `leaks cloud resources and can lose data. No tool changes the cluster; a person runs the command of a plan. ${NOTICE}`;

const entries = z.array(z.looseObject({}));
const OUTPUT = z.looseObject({
  notice: z.string(),
  verdict: z.string(),
  command: z.string().optional().describe('Carries out the plan, after asking the person'),
  findings: entries.describe('Root causes, the most important first'),
  gaps: entries.describe('What could not be read. Nothing is concluded from it'),
  impact: entries.optional().describe('All that the steps would set in motion'),
  steps: entries.optional(),
  omitted: z.record(z.string(), z.number()).optional().describe('How many entries of each list were left out'),
});

/** Serves the tools until the client closes its end. */
export async function serveMcp(options: McpOptions, input: Readable, output: Writable): Promise<void> {
  const handle = serveStdio(() => serverFor(options), { transport: new StdioServerTransport(input, output) });
  await finished(input);
  await handle.close();
}

function serverFor(options: McpOptions): McpServer {
  const server = new McpServer({ name: 'unmoor', version: options.version }, { instructions: INSTRUCTIONS });
  const annotations = { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: true };
  for (const [name, tool] of Object.entries(TOOLS)) {
    const definition = { description: tool.description, inputSchema: tool.input, outputSchema: OUTPUT, annotations };
    server.registerTool(name, definition, (input, { mcpReq }) => call(tool, input, options, mcpReq.signal));
  }
  return server;
}

async function call(
  tool: Tool,
  input: Record<string, unknown>,
  options: McpOptions,
  signal: AbortSignal,
): Promise<CallToolResult> {
  try {
    const host = { signal, confirm: async (): Promise<boolean> => false };
    const report = await tool.run(input, requestFor(options, input.context as string | undefined), host);
    const result = bounded({ verdict: headlineOf(report).text, ...report });
    return { structuredContent: result, content: [{ type: 'text', text: JSON.stringify(result) }] };
  } catch (error) {
    return { isError: true, content: [{ type: 'text', text: `${quoted(messageOf(error))}\n${NOTICE}` }] };
  }
}

function requestFor({ cluster, env, rules, connectionArgs = [] }: McpOptions, context?: string): ChangeRequest {
  const isOther = context !== undefined && context !== cluster.context;
  // A credential that was given for one cluster must not be sent to another.
  const { user, token, username, server, clientCertificate } = cluster;
  if (isOther && (cluster.context || cluster.cluster || user || token || username || server || clientCertificate))
    throw new UsageError('this server was started for one cluster; leave context out');
  return {
    env,
    rules,
    // Standard input carries the protocol, so no credential plugin may read it.
    cluster: { ...cluster, ...(isOther && { context }), readOnly: true, interactive: false },
    connectionArgs: isOther ? [...connectionArgs, `--context=${context}`] : connectionArgs,
    // Planning must not wait for a deletion that is merely slow.
    timeout: 0,
  };
}
