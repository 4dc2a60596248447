// D1 binds every number as a real, so `.bind(42)` for an id, a tag or a user_id stores the text "42.0". What is stored
// stays, since delivery keys rest on it, and whatever looks a key up finds both spellings.

/** With more than 15 digits SQLite rounds, and the stored text could be another number's. */
const WHOLE_NUMBER = /^(0|-?[1-9]\d{0,14})(\.0)?$/;

export function otherSpelling(key: string): string | undefined {
  const [, digits, fraction] = WHOLE_NUMBER.exec(key) ?? [];
  return digits && (fraction ? digits : `${digits}.0`);
}

/** The key as it is given, and then its other spelling if it has one. */
export function spellingsOf(key: string): string[] {
  return [key, otherSpelling(key) ?? []].flat();
}
