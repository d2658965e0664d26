const EARLIEST = '00000101000000';
const LATEST = '99991231235959';

const USUAL_DATE =
  /^\d{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?Z$/;
/** Matches ISO 8601 at any precision, with any separators or none. A three-digit day is a day of the year. */
const ANY_DATE =
  /^(\d{4})(?:[-/.]?(\d\d|\d(?!\d))(?:[-/.]?(\d{3}(?=T)|\d\d|\d(?!\d))(?:[T\s_]*(\d\d|\d(?=:))(?::?(\d\d)(?::?(\d\d)(?:[.,]?\d+)?)?)?\s*(?:Z|UTC|GMT)?(?:([+-])(\d\d):?(\d\d)?)?Z?)?)?)?$/i;
/** Matches HTTP dates and those of `Date.toString`. They state their zone, so every platform parses them alike. */
const WORDED_DATE = /^[a-z]{3,9},? .*\b\d{4} \d\d:\d\d:\d\d (?:GMT|UTC|[+-]\d{4})/i;

const pad = (value: number, width = 2): string => String(value).padStart(width, '0');
const daysInMonth = (year: number, month: number): number =>
  new Date(new Date(0).setUTCFullYear(year, month, 0)).getUTCDate();

/** Formats a date as a 14-digit UTC timestamp. */
export const toTimestamp = (moment: Date): string => moment.toISOString().replace(/\D/g, '').slice(0, 14);

/** Converts a timestamp of 4 to 17 digits to a date. Missing digits mean the start of the period. */
export function toDate(timestamp: string): Date {
  const digits = startOfPeriod(timestamp);
  const at = (start: number, length = 2): number => Number(digits.slice(start, start + length));
  const moment = new Date(Date.UTC(2000, 0, 1, at(8), at(10), at(12), Number(timestamp.slice(14, 17).padEnd(3, '0'))));
  moment.setUTCFullYear(at(0, 4), at(4) - 1, at(6));
  return moment;
}

export function startOfPeriod(digits: string): string {
  if (digits.length >= 14) return digits.slice(0, 14);
  // A month or day with only its first digit takes its lowest possible value: 20141 becomes 201410.
  const isHalf = (digits.length === 5 || digits.length === 7) && !digits.endsWith('0');
  const whole = isHalf ? `${digits}0` : digits;
  return whole + EARLIEST.slice(whole.length);
}

/** Forces each part of a timestamp into its range. A part that is missing or no number takes its greatest value. */
export function clampTimestamp(digits: string): string {
  const padded = digits + LATEST.slice(digits.length);
  const clamp = (start: number, width: number, min: number, max: number): number => {
    const part = padded.slice(start, start + width);
    return /^\d+$/.test(part) ? Math.min(max, Math.max(min, Number(part))) : max;
  };
  const year = clamp(0, 4, 1900, 2999);
  const month = clamp(4, 2, 1, 12);
  const rest = [
    month,
    clamp(6, 2, 1, daysInMonth(year, month)),
    clamp(8, 2, 0, 23),
    clamp(10, 2, 0, 59),
    clamp(12, 2, 0, 59),
  ];
  return year + rest.map((part) => pad(part)).join('');
}

const DAYS_BESIDE_FEBRUARY = 337;

function isInRange([year, month, day, hour, minute, second]: number[], isDayOfYear: boolean): boolean {
  const lastDay = isDayOfYear ? DAYS_BESIDE_FEBRUARY + daysInMonth(year, 2) : daysInMonth(year, month);
  const isDate = month >= 1 && month <= 12 && day >= 1 && day <= lastDay;
  return isDate && hour <= 24 && minute <= 59 && second <= 60;
}

/** How many minutes a time zone such as `+05:30` is ahead of UTC. */
function minutesAhead(sign: string | undefined, hours = '0', minutes = '0'): number {
  const distance = Number(hours) * 60 + Number(minutes);
  return sign === '-' ? -distance : distance;
}

function parseWordedDate(text: string): string | undefined {
  return WORDED_DATE.test(text) && !Number.isNaN(Date.parse(text)) ? toTimestamp(new Date(text)) : undefined;
}

export function parseAnyDate(text: string): string | undefined {
  const match = ANY_DATE.exec(text);
  if (!match) return parseWordedDate(text);
  const given = match.slice(1, 7).filter((part) => part !== undefined);
  const [year, month = 1, day = 1, hour = 0, minute = 0, second = 0] = given.map(Number);
  const isDayOfYear = match[3]?.length === 3;
  if (!isInRange([year, month, day, hour, minute, second], isDayOfYear)) return undefined;

  const zoneMinutes = minutesAhead(match[7], match[8], match[9]);
  const moment = new Date(0);
  moment.setUTCFullYear(year, isDayOfYear ? 0 : month - 1, day);
  moment.setUTCHours(hour, minute - zoneMinutes, Math.min(second, 59));
  if (moment.getUTCFullYear() < 0 || moment.getUTCFullYear() > 9999) return undefined;
  return toTimestamp(moment).slice(0, zoneMinutes % 60 === 0 ? 2 + 2 * given.length : 14);
}

/** Parses a date into a UTC timestamp of the same precision: `2014-02` becomes `201402`. */
export function parseDate(text: string): string | undefined {
  if (!USUAL_DATE.test(text)) return parseAnyDate(text);
  return (
    text.slice(0, 4) +
    text.slice(5, 7) +
    text.slice(8, 10) +
    text.slice(11, 13) +
    text.slice(14, 16) +
    text.slice(17, 19)
  );
}

const START_OF_THE_WEB = 1991e10;
const ZERO = 0x30;
const DAY = 86_400_000;

/**
 * Makes a function that turns a timestamp into a 14-digit number, or 0 if it is invalid, before 1991 or after tomorrow.
 */
export function plausibleTimes(): (timestamp: string) => number {
  const tomorrow = Number(toTimestamp(new Date(Date.now() + DAY)));
  return (timestamp) => {
    const digits = timestamp.length >= 14 ? timestamp : startOfPeriod(timestamp);
    const pair = (at: number): number => 10 * (digits.charCodeAt(at) - ZERO) + (digits.charCodeAt(at + 1) - ZERO);
    const month = pair(4);
    const day = pair(6);
    const hour = pair(8);
    const minute = pair(10);
    const second = pair(12);
    const time = (pair(0) * 100 + pair(2)) * 1e10 + month * 1e8 + day * 1e6 + hour * 1e4 + minute * 100 + second;
    const isDate = month >= 1 && month <= 12 && day >= 1 && day <= 31 && hour < 24 && minute < 60 && second <= 60;
    return isDate && time >= START_OF_THE_WEB && time <= tomorrow ? time : 0;
  };
}
