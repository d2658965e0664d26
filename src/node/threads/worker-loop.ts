import { on } from 'node:events';
import { parentPort } from 'node:worker_threads';
import { buffersIn, describeError, type Reply, type Request, type Task } from './task.js';

/** The main loop of a worker: answers the pool's requests one at a time, in order. */
export async function serveTasks(tasks: readonly Task<never, object>[]): Promise<void> {
  const port = parentPort!;
  const reply = (message: Reply, moved?: ArrayBuffer[]): void => port.postMessage(message, moved);
  const requests = on(port, 'message') as AsyncIterable<[Request]>;
  reply('ready');
  for await (const [request] of requests) {
    try {
      const output = await tasks.find((task) => task.name === request.task)!.run(request.input as never);
      reply({ output }, buffersIn(output));
    } catch (error) {
      reply({ error: describeError(error) });
    }
  }
}
