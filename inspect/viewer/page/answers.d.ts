// The shape of each answer in cli/view_api.h. NaN, infinities and huge integers arrive as text.

type Wide = number | string;
type Stretch = [begin: number, end: number];

export interface Moment {
  operation: number;
  stop: number | null;
}

export interface Span {
  stretch: Stretch;
  name: string;
  count: number;
  moment?: Moment;
  /** Null for an operation that was not timed. */
  duration?: number | null;
  series?: number;
  kind?: string;
  /** Where a halt stands within its launch. */
  share?: number;
}

export interface Layout {
  type: string;
  inferred: boolean;
  count: number;
  rows: number;
  columns: number;
  fields: string[];
  field: string;
  is_difference: boolean;
}

interface Window {
  row: number;
  column: number;
  rows: number;
  columns: number;
}

interface Refinable {
  sampled: boolean;
  /** Set by the page, while the full answer is on its way. */
  refining?: boolean;
}

export interface Cell {
  index: number;
  text: string;
  reference?: string;
  untouched?: boolean;
  missing?: string;
}

export interface Tally {
  count: number;
  first: number;
}

export interface Variable {
  name: string;
  type: string;
  value: string;
  trust: string;
  members: Variable[];
  buffer?: string;
  as?: string;
}

export interface Frame {
  function: string;
  file: string;
  line: number;
  text: string | null;
  address: string;
  inlined: boolean;
  symbol: string;
  offset: number;
  variables: Variable[];
}

/** The file is a place in the function's `files`. */
export type Place = [file: number, line: number];
/** `at` is an offset or a line number. Places run from the innermost outward. */
export type CodeLine = [at: number, text: string, places: Place[], ptx: number];

export interface ElementPair {
  index: number;
  place: string;
  a: unknown;
  b: unknown;
}

type ArrayView = {
  tape?: string;
  stop?: number;
  buffer: string;
  as?: string;
  show?: string;
  zoom?: string;
};

export interface BufferDifference {
  label: string;
  type: string;
  inferred: boolean;
  elements: number;
  shape: number[];
  count: number;
  pattern: string;
  first: ElementPair;
  worst: ElementPair;
  error: { absolute: Wide; relative: Wide; ulps: Wide; not_finite: number };
  view?: ArrayView;
  pictures?: Record<string, ArrayView>;
  why_no_picture?: string;
}

export interface Divergence {
  moments: { a: Moment | null; b: Moment | null };
  kernel: string | null;
  what: string | null;
  cause: string | null;
  explanation: string;
  ranges: string[];
  buffers: BufferDifference[];
}

export interface ErrorPoint extends Moment {
  launch: number;
  kind: "same" | "tolerated" | "unpaired" | "unknown" | "different";
  series: number;
  short_name: string;
  absolute: Wide;
  relative: Wide;
  ulps: Wide;
  not_finite: number;
  beyond: number;
}

export interface ListedBuffer {
  id: number;
  label: string;
  kind: string;
  address: string;
  size: number;
  recorded: boolean;
  changed: boolean;
}

type Move = `${"previous" | "next"}${"" | "_alike" | "_halt"}` | "first" | "last";

export interface Answers {
  start: {
    tapes: { name: string; complete?: boolean; failure?: Moment | null }[];
    compares: boolean;
    /** False where two arrays were compared. */
    has_stops: boolean;
  };
  info: {
    level: string;
    size: number;
    stops: number;
    launches: number;
    command_line: string;
    host: string;
    folder: string;
    started_ms: number;
    rank: number | null;
    imported: boolean;
    selection: string[];
    environment: string[];
    contexts: { gpu: string; architecture: number; driver: string }[];
    ended: string | null;
    duration_ns: number | null;
    output_tail: string | null;
    gaps: { subject: string; reason: string }[];
  };
  kernels: {
    kernels: {
      name: string;
      series: number;
      first: Moment;
      launches: number;
      timed: number;
      median: number;
      total: number;
    }[];
    more: number;
    distortions: string[];
  };
  timeline: {
    extent: number;
    timed: boolean;
    has_halts: boolean;
    ranges: Span[][];
    streams: { name: string; spans: Span[] }[];
    halts: Span[];
    gaps: Span[];
  };
  stop: Moment & {
    kind: string;
    name: string;
    /** Only where `name` is abridged. */
    full_name: string | null;
    is_launch: boolean;
    is_halt: boolean;
    ordinal: number;
    count: number;
    stream: number;
    stream_row: number;
    duration: number | null;
    stretch: { order: Stretch; time: Stretch };
    ranges: string[];
    callers: string;
    launch: {
      kernel: number;
      symbol: string;
      grid: number[];
      block: number[];
      shared_memory: number;
      registers: number;
    } | null;
    nested: string[];
    halts: (Moment & { kind: string; location: string })[];
    has_shared_memory: boolean;
    doubts: string[];
    moves: Record<Move, Moment | null>;
    arguments: {
      name: string;
      source_name: string;
      type: string;
      value: string;
      is_pointer: boolean;
      changed: boolean;
    }[];
    default_buffer: string | null;
    buffer_count: number;
    /** One page of them, and the numbers at which the pages beside it start. */
    buffers: ListedBuffer[];
    earlier_buffers: number | null;
    later_buffers: number | null;
    /** Only where there are several pages. */
    used_count: number;
    used_buffers: ListedBuffer[];
  };
  search: {
    matches: { kind: string; name: string; count: number; moment: Moment; buffer?: string }[];
  };
  heat: Refinable & {
    array: Layout;
    window: Window;
    cell_rows: number;
    cell_columns: number;
    width: number;
    height: number;
    scale: string;
    low: number;
    high: number;
    missing: string | null;
    focus: string | null;
    cells: string;
  };
  histogram: Refinable & {
    array: Layout;
    scale: string;
    bins: number[];
    low: number;
    high: number;
    least: { value: number; index: number } | null;
    greatest: { value: number; index: number } | null;
    mean: Wide;
  } & Record<"zero" | "nonzero" | "nan" | "infinity" | "missing", Tally>;
  table: { array: Layout; window: Window; rows: Cell[][] };
  element: Cell & { place: string; type: string; number: Wide };
  history: {
    initial: string;
    earlier: boolean;
    later: boolean;
    revisions: (Moment & {
      what: string;
      short_name: string;
      is_launch: boolean;
      value: string;
      through: string;
      uncertain: boolean;
    })[];
    view: { buffer: string; as: string | null; shape: string; offset: null };
  };
  code: {
    symbol: string;
    functions: [symbol: string, name: string][];
    files: string[];
    edited_files: string[];
    stores: Place[];
    ptx: CodeLine[];
    sass: CodeLine[];
  } & Record<`why_no_${"source" | "ptx" | "sass"}`, string | null>;
  source: { lines: string[] };
  changed_lines: { lines: Place[] };
  halt: {
    kind: string;
    location: string;
    origin: string;
    message: string;
    address: string | null;
    access: string | null;
    access_size: number;
    relation: string | null;
    buffer: string | null;
    threads: number;
    groups: {
      frames: Frame[];
      at_barrier: boolean;
      count: number;
      blocks: number;
      diverged: number;
      warps: [number: number, name: string][];
    }[];
    more_groups: number;
    outputs: Variable[];
    host_stacks: string[];
    gaps: string[];
    warps_at_instructions: [symbol: string, offset: number, count: number][];
    warps_at_lines: [file: string, line: number, count: number][];
  };
  thread: {
    name: string | null;
    block: number[];
    thread: number[];
    warp: number | null;
    lanes: { thread: string | null; state: string }[];
    frames: Frame[];
    own_frame: number;
    registers: number[];
    predicates: boolean[];
    uniform_registers: number[];
    uniform_predicates: boolean[];
    memories: string[];
    owner: string;
  };
  /** While it is `sampled`, only the place and the cause of a divergence are known. */
  report: Refinable & {
    verdict: string;
    headline: string;
    lines: string[];
    first_divergence: Divergence | null;
    other_divergences: Divergence[];
    spread: { inherited: number; kernels: string[]; host_stop: number | null; cut_short: boolean };
    doubts: string[];
  };
  partner: Moment;
  errors: Refinable & {
    first: number;
    last: number;
    divergence: number | null;
    points: ErrorPoint[];
  };
}
