// Values for `channels`. `{n}` stands for the row's number.

export function webhookTo({ url }: { url: string }): object[] {
  return [{ type: "webhook", url }];
}

export const EMAIL = [{ type: "email", to: "user-{n}@example.com" }];
export const SLACK = [{ type: "slack", channel: "C0BENCH{n}" }];
