// An item that a digest has taken keeps its own time in occurrence_at, and its next_fire_at is never reached.

import { WHY_DELETED } from "./deletions.ts";
import { BY_OWNER, EDITABLE } from "./parts.ts";

/** A condition: the item's digest has had an answer, or a request for it has an outcome that is unknown. */
const MAY_HAVE_BEEN_SENT = `(EXISTS (SELECT 1 FROM duebell_deliveries WHERE notification_id = OLD.digest_id AND outcome <> 'deferred')
      OR EXISTS (SELECT 1 FROM duebell_sends WHERE notification_id = OLD.digest_id AND (claimed_by IS NOT NULL OR tries + crashes > 0))
      OR EXISTS (SELECT 1 FROM notifications WHERE id = OLD.digest_id AND dead_at IS NOT NULL))`;

const LAST_ALIKE = `(SELECT position FROM notifications AS other INDEXED BY duebell_free_items
    WHERE digest IS NOT NULL AND digest_id IS NULL AND next_fire_at IS NOT NULL AND paused = 0 AND digest_group IS NULL
      AND digest = NEW.digest AND next_fire_at = notifications.next_fire_at AND created_at = notifications.created_at
      AND id <> NEW.id ORDER BY position DESC LIMIT 1)`;

export const DIGESTS = [
  // The table has no rowid, so nothing else would remember the order of the items in one list.
  `CREATE TRIGGER duebell_item_inserted AFTER INSERT ON notifications WHEN NEW.digest IS NOT NULL
BEGIN
  UPDATE notifications SET position = 1 + ${LAST_ALIKE}
  WHERE id = NEW.id AND ${LAST_ALIKE} IS NOT NULL;
END`,

  // A new time, key, topic, tenant or destination takes an item out of its digest. So does a pause, unless the digest may have been sent:
  // then the item could go out twice, so it stays and the digest is paused with it.
  //
  // Any edit to an item is also an edit to its digest, which then sends nothing that it has already put together. Writing
  // item_bytes again tells the trigger duebell_digest_shrunk that the digest has lost an item.
  `CREATE TRIGGER duebell_item_edited AFTER UPDATE OF ${EDITABLE} ON notifications
WHEN ${BY_OWNER} AND OLD.digest IS NOT NULL
BEGIN
  UPDATE notifications SET revision = revision + 1, digest_group = NULL
  WHERE id = NEW.id AND (NEW.digest, NEW.topic, NEW.tenant, NEW.channels) IS NOT (OLD.digest, OLD.topic, OLD.tenant, OLD.channels);
  UPDATE notifications SET revision = revision + 1, digest_id = NULL,
    next_fire_at = iif(NEW.next_fire_at IS OLD.next_fire_at, OLD.occurrence_at, NEW.next_fire_at)
  WHERE id = NEW.id AND digest_id IS NOT NULL AND (
    (NEW.next_fire_at, NEW.occurrence_at, NEW.digest, NEW.topic, NEW.tenant, NEW.channels)
      IS NOT (OLD.next_fire_at, OLD.occurrence_at, OLD.digest, OLD.topic, OLD.tenant, OLD.channels)
    OR NEW.paused AND NOT ${MAY_HAVE_BEEN_SENT});
  UPDATE notifications SET prepared = NULL, tag = iif(tag IS NEW.tag, tag, NULL), user_id = iif(user_id IS NEW.user_id, user_id, NULL),
    paused = iif(NEW.paused OR OLD.paused,
    EXISTS (SELECT 1 FROM notifications AS item WHERE item.digest_id = OLD.digest_id AND item.paused), paused)
  WHERE id = OLD.digest_id;
  UPDATE notifications SET item_bytes = item_bytes
  WHERE id = OLD.digest_id AND (SELECT digest_id FROM notifications WHERE id = NEW.id) IS NULL;
END`,

  `CREATE TRIGGER duebell_item_deleted AFTER DELETE ON notifications
WHEN OLD.digest_id IS NOT NULL AND ${WHY_DELETED} IS NOT 'finished'
BEGIN
  UPDATE notifications SET prepared = NULL, item_bytes = item_bytes, paused = iif(OLD.paused,
    EXISTS (SELECT 1 FROM notifications AS item WHERE item.digest_id = OLD.digest_id AND item.paused), paused)
  WHERE id = OLD.digest_id;
END`,

  // A digest with no item left goes too.
  `CREATE TRIGGER duebell_digest_shrunk AFTER UPDATE OF item_bytes ON notifications
BEGIN
  DELETE FROM notifications WHERE id = NEW.id AND NOT EXISTS (SELECT 1 FROM notifications WHERE digest_id = NEW.id);
END`,

  // Deleting a digest cancels its items.
  `CREATE TRIGGER duebell_digest_deleted AFTER DELETE ON notifications WHEN OLD.item_bytes IS NOT NULL
BEGIN
  DELETE FROM notifications WHERE digest_id = OLD.id;
END`,
];
