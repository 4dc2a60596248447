import { bareAddress } from "../notification/mailbox.ts";

/** `Lovelace, Ada`, from `"Lovelace, Ada" <ada@example.com>`. Empty if a mailbox that has been read has no name. */
export function displayName(mailbox: string): string {
  const name = mailbox.slice(0, -`<${bareAddress(mailbox)}>`.length).trim();
  return name.replace(/^"(.*)"$/, (_, inner: string) => inner.replace(/\\(.)/g, "$1"));
}
