import { UsageError } from '../../model/errors.ts';
import { addExamples, type Cli } from '../command.ts';
import { addConnectionFlags, type ConnectionFlags, clusterRequest, connectOptions } from '../connection.ts';
import { addRulesFlag } from '../source.ts';

export function registerMcp({ program, terminal }: Cli): void {
  const command = program
    .command('mcp')
    .description('Give an assistant the diagnoses and the plans, over MCP; it cannot write');
  addExamples(command, { 'Let it see one cluster, and no other': 'mcp --context staging' });
  addConnectionFlags(addRulesFlag(command)).action(async (flags: ConnectionFlags & { rules?: string[] }) => {
    if (flags.rules?.includes('-')) throw new UsageError('standard input carries the protocol; give --rules a file');
    const { serveMcp } = await import('../../mcp/server.ts');
    const { env, stdin, stdout } = terminal;
    const cluster = connectOptions(flags, terminal);
    await serveMcp(
      { ...clusterRequest(flags, terminal), cluster, env, version: program.version() ?? '' },
      stdin,
      stdout,
    );
  });
}
