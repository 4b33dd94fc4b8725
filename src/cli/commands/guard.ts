import { type Command, Option } from 'commander';
import type { GuardOptions, WebhookSettings } from '../../guard/guard.ts';
import { SECOND } from '../../model/duration.ts';
import { UsageError } from '../../model/errors.ts';
import { addExamples, type Cli } from '../command.ts';
import { addConnectionFlags, type ConnectionFlags, connectOptions } from '../connection.ts';
import { durationOption, repeatable, wholeNumber } from '../flags.ts';
import { addRulesFlag } from '../source.ts';
import type { Terminal } from '../terminal.ts';

interface RunFlags extends ConnectionFlags, Omit<GuardOptions, 'connection' | 'signal'> {
  bindAddress?: string;
  ignoreApiGroup?: string[];
  webhookPort?: number;
  webhookMode: 'warn' | 'deny';
  exemptUser?: string[];
  webhookConfiguration: string;
  tlsSecret: string;
  tlsLifetime: number;
  tlsDir?: string;
}

const WEBHOOK_GROUP = 'Webhook:';
const SHORTEST_LIFETIME = 10 * SECOND;

const count = wholeNumber(/^\d+$/);
const port = wholeNumber(/^\d+$/, 'a port from 0 to 65535', 65_535);

export function registerGuard({ program, terminal }: Cli): void {
  const guard = program
    .command('guard')
    .description('Stop harmful deletions at admission, and alert on what gets stuck');
  addExamples(guard, {
    'Print the admission policies': 'guard policies',
    'Run the service': 'guard run',
  });
  registerPolicies(guard, terminal);
  registerRun(guard, terminal);
}

function registerPolicies(guard: Command, terminal: Terminal): void {
  const command = guard
    .command('policies')
    .description('Print the ValidatingAdmissionPolicies, which need no Pod')
    .addOption(exemptOption());
  addExamples(command, {
    'Print them, to pipe into `kubectl apply -f -`': 'guard policies',
    'For a cluster whose controller manager has another name': 'guard policies --exempt-user kcm',
  });
  command.action(async ({ exemptUser }: Pick<RunFlags, 'exemptUser'>) => {
    const [{ admissionPolicies }, { dump }] = await Promise.all([import('../../guard/policies.ts'), import('js-yaml')]);
    const documents = admissionPolicies(exemptUser).map((policy) => dump(policy, { lineWidth: -1 }));
    terminal.stdout.write(documents.join('---\n'));
  });
}

function registerRun(guard: Command, terminal: Terminal): void {
  const command = guard
    .command('run')
    .description("Watch the whole cluster and serve metrics and the webhook; -n is the guard's own namespace")
    .addOption(durationOption('--stuck-after <duration>', 'how old a deletion must be to count as stuck', '5m'))
    .option('--metrics-port <port>', 'serve /metrics, /healthz and /readyz; 0 takes any free port', port, 8080)
    .option('--metrics-namespaces <count>', 'also count findings by namespace, for this many at most', count)
    .option('--bind-address <address>', 'address to listen on (default: all)')
    .option('--lease <name>', 'elect a leader through this Lease, so that only one replica writes Events')
    .option('--no-events', 'put no Events on stuck objects')
    .option('--events-quote-logs', "let an Event quote a controller's log, to all who can read its namespace")
    .option('--ignore-api-group <pattern>', 'raise no alarm when this group is out of sight; repeatable', repeatable)
    .addOption(
      new Option('--log-level <level>', 'least level to log')
        .choices(['debug', 'info', 'warn', 'error'])
        .default('info'),
    );
  addExamples(command, {
    'From a kubeconfig, writing nothing': 'guard run --no-events --bind-address 127.0.0.1',
    'With a webhook that refuses': 'guard run --webhook-port 10250 --webhook-mode deny',
  });
  addRulesFlag(command)
    .optionsGroup(WEBHOOK_GROUP)
    .option('--webhook-port <port>', 'serve the webhook at /validate/TOKEN (default: off)', port)
    .addOption(new Option('--webhook-mode <mode>', 'what an objection does').choices(['warn', 'deny']).default('warn'))
    .addOption(exemptOption())
    .option(
      '--webhook-configuration <name>',
      'ValidatingWebhookConfiguration with the token and the caBundle',
      'unmoor-guard',
    )
    .option('--tls-secret <name>', 'Secret in which replicas share their authority', 'unmoor-guard-tls')
    .addOption(durationOption('--tls-lifetime <duration>', 'lifetime of that authority', '365d'))
    .addOption(
      new Option('--tls-dir <folder>', "use its tls.crt and tls.key, such as cert-manager's, and issue none").conflicts(
        ['tlsSecret', 'tlsLifetime'],
      ),
    );
  addConnectionFlags(command).action(async (flags: RunFlags) => {
    const webhook = webhookSettings(flags, command);
    const { runGuard } = await import('../../guard/guard.ts');
    await runGuard({
      ...flags,
      connection: connectOptions(flags, terminal),
      stdin: terminal.stdin,
      host: flags.bindAddress,
      ignoredGroups: flags.ignoreApiGroup,
      webhook,
      log: (line) => terminal.stdout.write(`${line}\n`),
      signal: terminal.catchInterrupt(),
    });
  });
}

function webhookSettings(flags: RunFlags, command: Command): WebhookSettings | undefined {
  const { webhookPort, tlsDir, tlsLifetime } = flags;
  if (webhookPort === undefined) {
    // Someone who asks for denials must not be left believing that there are any.
    const idle = command.options.find(
      (option) =>
        option.helpGroupHeading === WEBHOOK_GROUP && command.getOptionValueSource(option.attributeName()) === 'cli',
    );
    if (idle) throw new UsageError(`${idle.long} needs --webhook-port`);
    return undefined;
  }
  if (tlsLifetime < SHORTEST_LIFETIME) throw new UsageError('--tls-lifetime must be at least 10s');
  return {
    port: webhookPort,
    mode: flags.webhookMode,
    exemptUsers: flags.exemptUser ?? [],
    configuration: flags.webhookConfiguration,
    certificate: tlsDir === undefined ? { secret: flags.tlsSecret, lifetime: tlsLifetime } : { directory: tlsDir },
  };
}

function exemptOption(): Option {
  const description =
    'always let this user through, like the namespace controller and the garbage collector; repeatable';
  return new Option('--exempt-user <name>', description).argParser(repeatable);
}
