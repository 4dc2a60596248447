// duebell/testing. No other entry point imports this folder, so none of it reaches a production bundle.

export type { Failure, Provider, SentEmail, SentPush, SentRequest, SentSlackMessage, SentWebhook } from "./network.ts";
export { createTestQueue, type TestQueue } from "./queue.ts";
export type { TestedWorker, TestQueueOptions } from "./simulation.ts";
