// duebell: the package's root. The Worker that this repository deploys is index.ts.

export type { Authorize, Staff } from "./api/staff.ts";
export type { SecretKind } from "./channels/credentials.ts";
export type { CustomChannel, CustomMessage } from "./channels/custom.ts";
export { outcomeOfResponse } from "./channels/http.ts";
export { delivered, failed, held, type Outcome, throttled, unreachable } from "./channels/outcome.ts";
export type { ResolveSecret, WantedSecret } from "./channels/secrets.ts";
export type { Client } from "./client/client.ts";
export type { EmailReport } from "./email/reports.ts";
export type { EmailTransport, Mail, MailAttachment } from "./email/transport.ts";
export { cloudflareEmail } from "./email/transports/cloudflare.ts";
export { createEntrypoint } from "./entrypoint.ts";
export { InvalidInput } from "./input/invalid-input.ts";
export type { Job, JobContext, JobHandler, JobResult, JobState } from "./jobs/job.ts";
export { serveJobs } from "./jobs/serve-jobs.ts";
export type { Limit } from "./notification/limits.ts";
export { Conflict, Interrupted } from "./operations/errors.ts";
export type { Destination, NewNotification, StoredNotification } from "./operations/input/notification.ts";
export type { WorkerOptions } from "./options.ts";
export type { OnOutcome, OutcomeEvent } from "./outcomes/event.ts";
export { batched } from "./runtime/batched.ts";
export type { Env } from "./runtime/env.ts";
export type { ErrorContext, OnError } from "./runtime/errors.ts";
export type { HookContext } from "./runtime/hooks.ts";
export type { DueContent, DueNotification, Preparation, Prepare } from "./sender/prepare.ts";
export { createWorker, type Handlers } from "./worker.ts";
export type { WrapOptions, Wrapped } from "./wrap.ts";
