import type { Client } from "duebell/client";

/** Takes up to 1,000 readers at a time. */
export async function sendNewsletter(client: Client, issue: number, readers: { id: string; email: string }[]) {
  await client.scheduleMany(
    readers.map((reader) => ({
      id: `newsletter:${issue}:${reader.id}`,
      title: `Our news, issue ${issue}`,
      body: "…\n\nTo stop these: {{unsubscribe_url}}",
      topic: "our newsletter",
      channels: [{ type: "email", to: reader.email }],
      user_id: reader.id,
    })),
  );
}
