import { html } from 'hono/html';
import { plausibleTimes, toDate } from '../../core/timestamp.js';
import { plural } from '../../core/units.js';
import { columnChart, type ChartColumn, type Markup } from '../../html/page-style.js';
import { countIn, type MonthCounts } from './matches.js';
import { linkTo, type Search } from './search.js';
import { nameOfPeriod } from './wording.js';

const monthsOf = (year: string): string[] =>
  Array.from({ length: 12 }, (_, month) => year + String(month + 1).padStart(2, '0'));

/** Every year from the first to the last in which a page can have been captured, so that the gaps show too. */
function spanOfYears(months: MonthCounts): string[] {
  const timeOf = plausibleTimes();
  const years = new Set(Object.keys(months).map((month) => month.slice(0, 4)));
  const plausible = [...years].filter((year) => timeOf(year) !== 0).map(Number);
  const span: string[] = [];
  for (let year = Math.min(...plausible); year <= Math.max(...plausible); year++) span.push(String(year));
  return span;
}

/** A chart of the captures by year. It is by month once a year is chosen, or if there is only one. */
export function timeChart(months: MonthCounts, search: Search): Markup | undefined {
  const years = spanOfYears(months);
  const year = search.period.slice(0, 4) || (years.length === 1 ? years[0] : '');
  const columns = (year ? monthsOf(year) : years).map((period): ChartColumn => {
    const count = countIn(months, period);
    return {
      label: year ? toDate(period).toUTCString().slice(8, 11) : period,
      name: nameOfPeriod(period),
      count,
      link: count > 0 ? linkTo(search, { period }) : undefined,
      isCurrent: period === search.period,
    };
  });
  if (columns.length === 0) return undefined;
  const charted = columns.reduce((sum, { count }) => sum + count, 0);
  const uncharted = countIn(months, search.period.slice(0, 4)) - charted;
  const title = year ? `${plural(charted, 'capture')} in ${year}, by month` : `${plural(charted, 'capture')}, by year`;
  return html`${columnChart(title, columns)}
  ${uncharted > 0 && html`<p class="faint">The chart leaves out ${plural(uncharted, 'capture')} with a faulty date.</p>`}`;
}
