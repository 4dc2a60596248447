import type { Client } from "duebell/client";

export async function sendNewsletter(client: Client, issue: number, readers: string[]) {
  await client.scheduleMany(
    readers.map((to) => ({
      title: `Our news, issue ${issue}`,
      body: "…\n\nTo stop these: {{unsubscribe_url}}",
      topic: "our newsletter",
      channels: [{ type: "email", to }],
    })),
  );
}
