import {
  BarController,
  BarElement,
  CategoryScale,
  type ChartDataset,
  Chart as ChartJS,
  Filler,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  type ScriptableContext,
} from "chart.js";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { type NumericValue, unwrapNumber } from "../api/json";
import { ThemeContext } from "../app/theme";
import { formatCompactNumber, formatCount, getSeriesColor, markIfPartial } from "./format";
import { Swatch } from "./table";

ChartJS.register(
  BarController,
  BarElement,
  CategoryScale,
  Filler,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
);
ChartJS.defaults.font.family = "Inter, system-ui, sans-serif";

/** One line or one set of bars, with a value for each label. Null is a gap. */
export interface ChartSeries {
  name: string;
  values: (NumericValue | null)[];
}

interface ChartProps {
  title: string;
  kind?: "line" | "bar";
  labels: string[];
  series: ChartSeries[];
  /** Whether each label's interval is partial. Its line segments are then dashed, or its bars faded. */
  partial?: (boolean | undefined)[];
  /** Whether the values are counts that are rounded down to tens. */
  rounded?: boolean;
  /** A unit that is appended to each value, such as "%". */
  suffix?: string;
  /** Receives the index of the point that the user clicks, or selects with Enter. */
  onSelect?: (index: number) => void;
}

/** Returns the Chart.js dataset for the series at `index`. */
function buildDataset(
  { kind, series, labels, partial = [] }: ChartProps,
  { values }: ChartSeries,
  index: number,
): ChartDataset<"line" | "bar"> {
  const data = values.map((value) => (value === null ? null : Number(unwrapNumber(value))));
  const color = getSeriesColor(index);
  // The suffixes 60, 48 and 00 are alpha values in hexadecimal.
  if (kind === "bar") {
    const backgroundColor = data.map((_, pointIndex) => (partial[pointIndex] ? `${color}60` : color));
    return { data, backgroundColor, borderRadius: 3, maxBarThickness: 48 };
  }
  // The fill fades out towards the bottom.
  const createGradient = ({ chart }: ScriptableContext<"line">) => {
    const gradient = chart.ctx.createLinearGradient(0, 0, 0, chart.height);
    gradient.addColorStop(0, `${color}48`);
    gradient.addColorStop(0.9, `${color}00`);
    return gradient;
  };
  return {
    data,
    borderColor: color,
    borderWidth: 2,
    backgroundColor: createGradient,
    fill: series.length === 1,
    cubicInterpolationMode: "monotone",
    pointBackgroundColor: color,
    pointRadius: labels.length < 3 ? 4 : 0,
    pointHoverRadius: 4,
    segment: {
      borderDash: ({ p0DataIndex, p1DataIndex }) => (partial[p0DataIndex] || partial[p1DataIndex] ? [4, 4] : undefined),
    },
  };
}

/** Draws a Chart.js chart on `canvas`. */
function createChart(canvas: HTMLCanvasElement, props: ChartProps) {
  // Chart.js cannot read CSS variables, so charts.css sets two theme colors as properties of the canvas.
  const { color, borderColor } = getComputedStyle(canvas);
  const allIntegers = props.series.every(({ values }) =>
    values.every((value) => value === null || Number.isInteger(value)),
  );
  return new ChartJS(canvas, {
    type: props.kind ?? "line",
    data: {
      labels: props.labels,
      datasets: props.series.map((oneSeries, index) => buildDataset(props, oneSeries, index)),
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      scales: {
        x: {
          offset: props.kind === "bar" || props.labels.length === 1,
          grid: { display: false },
          border: { color: borderColor },
          ticks: { color, maxRotation: 0, maxTicksLimit: 8, autoSkipPadding: 24 },
        },
        y: {
          beginAtZero: true,
          grid: { color: borderColor, drawTicks: false },
          border: { display: false },
          ticks: {
            color,
            padding: 10,
            maxTicksLimit: 6,
            precision: allIntegers ? 0 : undefined,
            callback: (value) => formatCompactNumber(Number(value)) + (props.suffix ?? ""),
          },
        },
      },
    },
  });
}

/**
 * A line or bar chart over time. Its tooltip is HTML and not Chart.js's, so that screen readers can read it, it shows
 * every digit, and the arrow keys move it.
 */
export function Chart(props: ChartProps) {
  const { title, labels, series, partial, rounded = false, suffix = "", onSelect } = props;
  const canvas = useRef<HTMLCanvasElement>(null);
  const chart = useRef<ReturnType<typeof createChart> | null>(null);
  const [activeIndex, setActiveIndex] = useState<number>();

  useEffect(() => {
    chart.current = canvas.current && createChart(canvas.current, props);
    return () => chart.current?.destroy();
  }, [JSON.stringify(props), useContext(ThemeContext)]);

  const axis = chart.current?.scales.x;
  /** Moves the tooltip to the point at `index`, which is clamped to the chart's range. */
  const activatePoint = (index: number) => setActiveIndex(Math.max(0, Math.min(labels.length - 1, index)));
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "ArrowLeft") activatePoint((activeIndex ?? labels.length) - 1);
    if (event.key === "ArrowRight") activatePoint((activeIndex ?? -1) + 1);
    if (event.key === "Enter" && activeIndex !== undefined) onSelect?.(activeIndex);
  };
  const left = activeIndex === undefined ? undefined : axis?.getPixelForValue(activeIndex);
  return (
    <div class={onSelect ? "chart clickable" : "chart"}>
      <canvas
        ref={canvas}
        tabIndex={0}
        aria-label={`${title}. The arrow keys read its values.`}
        onPointerMove={(event) => activatePoint(chart.current?.scales.x?.getValueForPixel(event.offsetX) ?? 0)}
        onPointerLeave={() => setActiveIndex(undefined)}
        onBlur={() => setActiveIndex(undefined)}
        onKeyDown={onKeyDown}
        onClick={() => activeIndex !== undefined && onSelect?.(activeIndex)}
      />
      <div aria-live="polite">
        {activeIndex !== undefined && left !== undefined && (
          <div class={activeIndex > labels.length / 2 ? "cursor flipped" : "cursor"} style={{ left: `${left}px` }}>
            <div role="tooltip">
              <strong>{markIfPartial(labels[activeIndex] ?? "", partial?.[activeIndex])}</strong>
              {series.map(({ name, values }, index) => (
                <p key={index}>
                  <Swatch color={getSeriesColor(index)} />
                  <span>{name}</span>
                  <strong>{formatCount(values[activeIndex], rounded) + suffix}</strong>
                </p>
              ))}
            </div>
          </div>
        )}
      </div>
    </div>
  );
}

/** Lists the `names` of a chart's series with their colors. */
export function Legend({ names }: { names: string[] }) {
  return (
    <ul class="legend">
      {names.map((name, index) => (
        <li key={index}>
          <Swatch color={getSeriesColor(index)} /> {name}
        </li>
      ))}
    </ul>
  );
}
