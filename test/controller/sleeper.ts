// An operator that pauses its own process once three passes are under way. They wake before any timer can run.
import { writeSync } from 'node:fs';
import { defineController, defineKind, defineOperator, runCommand } from '../../src/controller/index.ts';

const ConfigMap = defineKind({ apiVersion: 'v1', kind: 'ConfigMap' });
const say = (text) => writeSync(1, `${text}\n`);
const sleepers = [];

const controller = defineController({
  kind: defineKind({ apiVersion: 'test.example/v1', kind: 'Widget' }),
  finalizer: false,
  async reconcile({ metadata: { namespace, name } }, { signal, client }) {
    await new Promise((wake) => {
      if (sleepers.push(wake) < 3) return;
      say('pausing');
      process.kill(process.pid, 'SIGSTOP');
      for (const each of sleepers) each();
    });
    say('woke');
    if (name === 'asks' && signal.aborted) return;
    if (name === 'throws') signal.throwIfAborted();
    if (name === 'writes')
      await client.create(ConfigMap, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name } });
    say('went on');
  },
});

await runCommand(defineOperator({ name: 'sleeper', controllers: [controller] }));
