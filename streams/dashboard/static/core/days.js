/** When a day such as "2024-05-31" begins in the reviewer's time zone, or one `later` days on. Undefined for no day. */
export function startOfDay(day, later = 0) {
  const start = new Date(`${day}T00:00`);
  start.setDate(start.getDate() + later);
  return start.toJSON() ?? undefined;
}
