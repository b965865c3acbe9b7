// Numbers and times as people read them.

const LOCALE = "en-US";
const whole = new Intl.NumberFormat(LOCALE);
const compact = new Intl.NumberFormat(LOCALE, { notation: "compact", maximumSignificantDigits: 3 });
const rounded = new Intl.NumberFormat(LOCALE, { maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat(LOCALE, { timeStyle: "medium", hourCycle: "h23" });
const day = new Intl.DateTimeFormat(LOCALE, { month: "short", day: "numeric" });

export const count = (n) => (n < 100000 ? whole : compact).format(n);
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (fraction) => `${Math.floor(fraction * 100)}%`;
export const timeOfDay = (ms) => clock.format(ms);

export function bytes(n) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  let unit = 0;
  for (; n >= 999.5 && unit < units.length - 1; unit++) n /= 1000;
  return `${rounded.format(n)} ${units[unit]}`;
}

export function duration(ms) {
  if (ms < 999.5) return `${ms < 10 ? Number(ms.toFixed(1)) : Math.round(ms)} ms`;
  if (ms < 59950) return `${Number((ms / 1000).toFixed(ms < 10000 ? 2 : 1))} s`;
  const seconds = Math.round(ms / 1000);
  const [minutes, hours, days] = [60, 3600, 86400].map((length) => Math.floor(seconds / length));
  const two = (large, small, unit) => (small ? `${large} ${small} ${unit}` : large);
  if (days) return two(`${days} d`, hours % 24, "h");
  return hours ? two(`${hours} h`, minutes % 60, "min") : two(`${minutes} min`, seconds % 60, "s");
}

/** In the reader's zone, with the date unless it is today. */
export function moment(ms, now) {
  const isToday = new Date(ms).toDateString() === new Date(now).toDateString();
  return isToday ? timeOfDay(ms) : `${day.format(ms)}, ${timeOfDay(ms)}`;
}

/** Of a job, a stage or an attempt: until now, if it has not ended. */
export const elapsed = (span, now) => (span.started_ms ? Math.max(0, (span.ended_ms ?? now) - span.started_ms) : 0);
