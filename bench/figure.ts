export interface Figure {
  label: string;
  result: string;
  /** What the benchmark fails without. Most figures are only stated. */
  target?: { text: string; met: boolean };
}

export type Scenario = () => Promise<Figure[]>;

interface Format {
  unit?: string;
  decimals?: number;
}

export function format(value: number, { unit = "", decimals = 0 }: Format = {}): string {
  const digits = value.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  return unit === "$" ? unit + digits : digits + unit;
}

export function stated(label: string, value: number, style?: Format): Figure {
  return { label, result: format(value, style) };
}

export function atMost(label: string, value: number, limit: number, style?: Format): Figure {
  const text = limit === 0 ? "0" : `${formatLimit(limit, style)} or less`;
  return { ...stated(label, value, style), target: { text, met: value <= limit } };
}

export function atLeast(label: string, value: number, limit: number, style?: Format): Figure {
  return {
    ...stated(label, value, style),
    target: { text: `${formatLimit(limit, style)} or more`, met: value >= limit },
  };
}

export function exactly(label: string, value: number, expected: number): Figure {
  return { ...stated(label, value), target: { text: format(expected), met: value === expected } };
}

export function isMiss({ target }: Figure): boolean {
  return target?.met === false;
}

export function toMarkdown(figures: Figure[]): string {
  return ["| Figure | Result |", "|---|--:|", ...figures.map(({ label, result }) => `| ${label} | ${result} |`)].join(
    "\n",
  );
}

function formatLimit(limit: number, style?: Format): string {
  return format(limit, { ...style, decimals: String(limit).split(".")[1]?.length ?? 0 });
}
