// A webhook's body can be a row's `data`, byte for byte. Parsing JSON and writing it again would reorder numeric keys and
// respell numbers, so `data` that arrives as text is kept as that text.

/** JSON that is stored as it is. */
export class JsonText {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** `parsed` is what `json` holds: a notification or a list of them. Gives it with each one's `data` as `JsonText`. */
export function withWrittenData(parsed: unknown, json: string): unknown {
  if (!Array.isArray(parsed)) return keepData(parsed, json);
  return splitMembers(json).map((text, index) => keepData(parsed[index], text));
}

function keepData(notification: unknown, json: string): unknown {
  if (typeof notification !== "object" || notification === null) return notification;
  if (!("data" in notification) || notification.data === null) return notification;
  const parts = splitMembers(json);
  // Of two keys that are the same, JSON.parse keeps the last.
  const key = parts.findLastIndex((text, index) => index % 2 === 0 && JSON.parse(text) === "data");
  return { ...notification, data: new JsonText(parts[key + 1] as string) };
}

/** The text of each item of a list, or of each key and then its value in an object. `json` must be valid. */
function splitMembers(json: string): string[] {
  const parts: string[] = [];
  let depth = 0;
  let start = 0;
  let inString = false;
  for (let index = 0; index < json.length; index++) {
    const character = json.charAt(index);
    if (character === '"') inString = !inString;
    else if (inString) index += Number(character === "\\");
    else if ("[{".includes(character)) {
      if (++depth === 1) start = index + 1;
    } else if ("]},:".includes(character)) {
      if (depth === 1) {
        parts.push(json.slice(start, index).trim());
        start = index + 1;
      }
      if ("]}".includes(character)) depth -= 1;
    }
  }
  return parts.filter(Boolean);
}
