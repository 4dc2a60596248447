import { plainCommand } from "../plain.ts";
import { printableJson } from "../table.ts";

/** An export must be whole, and a table would shorten it. */
export const exportUser = plainCommand("exportUser", {
  show: (exported) => ({ text: [printableJson(exported).split("\n")] }),
});
