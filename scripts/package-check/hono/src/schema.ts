import { sqliteTable, text } from "drizzle-orm/sqlite-core";

export const notifications = sqliteTable("notifications", { id: text().primaryKey(), title: text().notNull() });
