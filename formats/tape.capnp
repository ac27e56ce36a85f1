# The records of a tape. This file is the specification; docs/format.md describes the framing.
#
# Unless a field says otherwise, zero or empty means unknown, sizes are in bytes and times are in
# nanoseconds. Fields are only ever added. Readers keep to Cap'n Proto's lite API.
@0xd6a4c1f3b2e87a51;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("warptape::schema");

using Fingerprints = Data;
# 16 bytes for each 64 KiB chunk, in order: the low, then the high half of its XXH3-128,
# little-endian. The last chunk of a buffer may be shorter.

struct Blob {
  # Bytes kept as chunks, so that they are stored once and shared between tapes.
  size @0 :UInt64;
  chunks @1 :Fingerprints;
}

struct Dim3 {
  x @0 :UInt32;
  y @1 :UInt32;
  z @2 :UInt32;
}

struct Range {
  offset @0 :UInt64;
  size @1 :UInt64;
}

enum Level {
  trace @0;        # Operations and timings. Only halts make stops.
  fingerprint @1;  # Also a stop after each operation, with its fingerprints.
  full @2;         # Also the bytes of every chunk.
}

# --- Definitions: facts that hold for the whole tape. A reader loads them all when it opens one.
# Their ids start at 1 and are unique for each kind.

struct Definition {
  union {
    run @0 :Run;
    context @1 :Context;
    stream @2 :Stream;
    module @3 :Module;
    kernel @4 :Kernel;
    source @5 :Source;
    hostStack @6 :HostStack;
    gap @7 :Gap;
    audit @8 :Audit;
    ending @9 :Ending;
    limit @10 :Limit;
    listing @11 :Listing;
    nestedLaunches @12 :NestedLaunches;
  }
}

struct Run {
  # The first definition of every tape.
  level @0 :Level;
  arguments @1 :List(Data);    # The program, then its arguments. Bytes, not always UTF-8.
  folder @2 :Data;
  environment @3 :List(Data);  # NAME=value, only for the CUDA-related names in docs/format.md.
  host @4 :Text;
  startedAt @5 :UInt64;        # Since 1970, UTC.
  recorder @6 :Text;           # warptape's version.
  live @7 :Bool;               # The program itself ran under cuda-gdb.
  imported @8 :Bool;           # Made from the file in `arguments`, not by running a program.
  rank @9 :Int32 = -1;         # In an MPI, Slurm or torchrun job; otherwise -1.
  selection @10 :List(Text);   # The options that kept some operations from having stops.
}

struct Context {
  id @0 :UInt32;
  gpu @1 :Text;
  gpuUuid @2 :Data;
  architecture @3 :UInt16;   # 90 for sm_90.
  memory @4 :UInt64;
  driverVersion @5 :UInt32;  # The newest CUDA that the driver runs: 13000 for 13.0.
  processId @6 :UInt32;
}

struct Limit {
  # A limit that the program set, such as the size of a thread's stack.
  context @0 :UInt32;
  id @1 :UInt32;  # A CUlimit.
  value @2 :UInt64;
}

struct Stream {
  id @0 :UInt32;
  context @1 :UInt32;
  kind @2 :Kind;
  enum Kind {
    legacy @0;       # Ordered against every blocking stream of its context.
    blocking @1;     # Per-thread default streams are these too.
    nonBlocking @2;
  }
}

struct Module {
  # The one image of a loaded module that ran. Modules that launched nothing are left out.
  id @0 :UInt32;
  kind @1 :Kind;
  architecture @2 :UInt16;  # What the image was built for.
  image @3 :Blob;           # Only at level `full`.
  origin @4 :Text;          # The executable or library that held it.
  buildId @5 :Data;         # Of that file.
  enum Kind {
    cubin @0;
    ptx @1;  # The driver compiled it at load.
  }
}

struct Kernel {
  id @0 :UInt32;
  mangledName @1 :Text;
  name @2 :Text;               # Demangled, with its parameter types where the symbol has them.
  module @3 :UInt32;
  parameters @4 :List(Range);  # Where each lies in Launch.arguments.
  code @5 :Fingerprints;       # One, of this kernel's instructions. Equal code has an equal one.
  registers @6 :UInt32;
  staticSharedMemory @7 :UInt32;
}

struct Source {
  id @0 :UInt32;
  path @1 :Text;  # As the debug information gives it. A reader never opens it.
  text @2 :Blob;
}

struct Listing {
  # One function's code as text, made on the target, since a reader may have no disassembler.
  module @0 :UInt32;
  mangledName @1 :Text;
  instructions @2 :List(Instruction);
  ptx @3 :Blob;  # The PTX of its module, where the machine code carries it.
  struct Instruction {
    offset @0 :UInt32;  # From the start of the function.
    text @1 :Text;
    file @2 :Text;      # Matches a Source.path where the tape holds the file.
    line @3 :UInt32;
    ptxLine @4 :UInt32;
  }
}

struct NestedLaunches {
  # The kernels that one launch started on the GPU, in the order seen.
  operation @0 :UInt64;
  launches @1 :List(Child);
  struct Child {
    name @0 :Text;
    grid @1 :Dim3;
    block @2 :Dim3;
    parent @3 :UInt32;  # 0 is the operation itself, and N is the Nth of `launches`.
  }
}

struct HostStack {
  id @0 :UInt32;
  frames @1 :List(Frame);
}

struct Gap {
  # Something that the tape lacks.
  reason @0 :Text;
  subject @1 :Subject;
  fromOperation @2 :UInt64;  # Operations before this one are not affected.
  enum Subject {
    state @0;       # Memory or operations are missing, so two tapes cannot be proved the same.
    timing @1;      # Timings, or the audit.
    code @2;        # Machine code or source.
    breakpoint @3;  # A halt that was asked for, or part of one.
  }
}

struct Audit {
  # Two independent counts of the kernels that the program launched.
  agentLaunches @0 :UInt64;
  cuptiLaunches @1 :UInt64;
}

struct Ending {
  # How the program ended. A tape without one is incomplete.
  union {
    exitStatus @0 :Int32;
    signal @1 :Int32;
    hang @2 :Void;
    unknown @3 :Void;  # The recorded process was not warptape's own child.
  }
  duration @4 :UInt64;
  outputTail @5 :Data;
}

# --- The timeline. Operations are numbered from 0 in the order written, and so are stops.

struct Event {
  union {
    allocate @0 :Buffer;
    free @1 :UInt32;  # A buffer's id.
    operation @2 :Operation;
    stop @3 :Stop;
    order @4 :Order;
    mark @5 :Mark;
    view @6 :View;
  }
  hostStack @7 :UInt32;  # Of a `free`.
}

struct Buffer {
  id @0 :UInt32;  # From 0, never reused.
  kind @1 :Kind;
  context @2 :UInt32;
  address @3 :UInt64;
  size @4 :UInt64;
  baseline @5 :Fingerprints;  # Its first contents. Empty where its contents are not recorded.
  name @6 :Text;              # A global's symbol, or an imported array's name.
  module @7 :UInt32;          # A global's module.
  elementType @8 :Text;       # As `--as` spells it: "f32".
  shape @9 :List(UInt64);     # Row-major.
  hostStack @10 :UInt32;
  initialised @11 :Bool;      # The baseline is the program's data, so no byte is untouched.

  # Only in key frames:
  current @12 :Fingerprints;  # Empty where it equals the baseline.
  written @13 :List(Range);   # What copies and memsets have covered.

  settings @14 :List(View.Setting);  # An array's descriptor, by the driver's names.

  enum Kind {
    device @0;
    pool @1;
    virtual @2;
    managed @3;
    mappedHost @4;
    imported @5;  # Another process's or API's memory.
    array @6;     # Has no address. Its contents are its rows, packed.
    global @7;
    constant @8;
  }
}

struct Operation {
  # Work that the program gave the GPU, in the order of its calls.
  stream @0 :UInt32;
  thread @1 :UInt32;  # The host thread, numbered from 1 by first call.
  error @2 :UInt32;   # The CUresult with which the driver refused it. Then nothing ran.
  union {
    launch @3 :Launch;
    copy @4 :Copy;
    memset @5 :Memset;
    opaque @6 :Text;  # The driver call. Its effect on memory is recorded, but not its parts.
  }
  hostStack @7 :UInt32;
  graphNode @8 :GraphNode;  # Absent outside a graph launch.
}

struct GraphNode {
  graph @0 :UInt32;
  graphLaunch @1 :UInt64;
  node @2 :UInt32;
  after @3 :List(UInt32);  # The nodes that it depends on.
  builtAt @4 :UInt32;      # The host stack that captured or instantiated its graph.
}

struct Launch {
  kernel @0 :UInt32;
  grid @1 :Dim3;
  block @2 :Dim3;
  dynamicSharedMemory @3 :UInt32;
  arguments @4 :Data;  # Laid out as Kernel.parameters says; the bytes between them are zero.
  cooperative @5 :Bool;
  cluster @6 :Dim3;    # Absent unless the launch gave one, or its kernel requires one.
  attributes @7 :List(Attribute);
  struct Attribute {
    id @0 :UInt32;  # A CUlaunchAttributeID.
    value @1 :Data;
  }
}

struct Place {
  # One end of a copy: `depth` slices of `height` rows.
  kind @0 :Kind;
  address @1 :UInt64;
  rowPitch @2 :UInt64;
  slicePitch @3 :UInt64;
  buffer @4 :UInt32;  # Only for an array, whose `address` is an offset into its rows.
  enum Kind {
    device @0;
    host @1;
    array @2;
  }
}

struct Copy {
  # A copy from the host with no width stands for writes that took no call: the host's to managed
  # or mapped memory, or another process's to memory that it shares. Its stop says what they were.
  to @0 :Place;
  from @1 :Place;
  width @2 :UInt64;
  height @3 :UInt64 = 1;
  depth @4 :UInt64 = 1;
}

struct Memset {
  to @0 :Place;
  width @1 :UInt64;  # In bytes.
  height @2 :UInt64 = 1;
  value @3 :UInt32;
  valueSize @4 :UInt8;
}

struct Stop {
  # An ordinary stop follows its operation and builds on the timeline's state at that point.
  # A halt (breakpoint, fault, hang) builds on the state just before its operation, wherever it is
  # written, and nothing builds on it.
  kind @0 :Kind;
  operationsBack @1 :UInt64;  # Its operation: 0 is the last one written before this stop.
  changes @2 :List(Change);   # Sorted by buffer, then chunk.
  overlapped @3 :List(UInt64);  # Operations that ran meanwhile and may have made these changes.
  span @4 :UInt32;              # How many earlier operations went unswept, and may have too.
  unread @5 :List(UInt32);      # Buffers whose contents at this stop are not known.
  halt @6 :Halt;
  enum Kind {
    launch @0;
    copy @1;  # Also a memset.
    breakpoint @2;
    fault @3;
    hang @4;
  }
}

struct Change {
  buffer @0 :UInt32;
  chunk @1 :UInt32;
  low @2 :UInt64;  # The chunk's new fingerprint.
  high @3 :UInt64;
}

struct Order {
  # The ordering that the program asked for. Recording adds more, which is not written.
  kind @0 :Kind;
  thread @1 :UInt32;
  stream @2 :UInt32;
  event @3 :UInt32;  # From 1, never reused.
  context @4 :UInt32;
  enum Kind {
    recordEvent @0;
    streamWaitsForEvent @1;
    hostWaitsForEvent @2;  # Also a query that found the work done; likewise the next.
    hostWaitsForStream @3;
    hostWaitsForContext @4;
  }
}

struct View {
  # A description of memory that kernels take as an opaque value. A later one with the same
  # `value` replaces it.
  kind @0 :Kind;
  value @1 :Data;      # 8 bytes for an object's handle, 128 for a tensor map.
  memory @2 :Place;    # What it describes.
  settings @3 :List(Setting);
  # All else that it was made from, by the driver's names. A tensor map's parameters after
  # `globalStrides` stand in order, each under the name of the call that took them. For
  # cuTensorMapReplaceAddress, the one setting holds the 16 words of the map that was changed.
  enum Kind {
    texture @0;
    surface @1;
    tensorMap @2;
  }
  struct Setting {
    name @0 :Text;
    values @1 :List(Int64);  # A float is given by its bits.
  }
}

struct Mark {
  # An NVTX range.
  thread @0 :UInt32;  # 0 for a range that covers every thread.
  range @1 :UInt64;
  union {
    begin @2 :Text;  # "name", or "domain@name".
    end @3 :Void;
  }
}

# --- What the debugger saw at a halt.

struct Halt {
  origin @0 :Origin;
  location @1 :Text;  # The breakpoint as the user wrote it, or the fault's description.
  threads @2 :List(Thread);  # The first is the one that stopped.
  warps @3 :List(Warp);
  sharedMemory @4 :List(SharedMemory);
  faultAddress @5 :UInt64;
  hostStacks @6 :List(UInt32);
  outputs @7 :List(Variable);  # Expressions and debugger commands, by their text.
  hit @8 :UInt32;              # Of its breakpoint, from 1.
  step @9 :UInt32;             # How many steps were taken since that hit.
  access @10 :Access;          # What a fault did at `faultAddress`.
  accessSize @11 :UInt32;
  message @12 :Text;           # A failed assertion's text.
  enum Access {
    unknown @0;
    read @1;
    write @2;
  }
  enum Origin {
    live @0;
    matchingReplay @1;
    differingReplay @2;
    coreDump @3;
    sanitizer @4;  # A replay under compute-sanitizer.
    attached @5;   # The debugger came to a program that was running or hung.
  }
}

struct Thread {
  block @0 :Dim3;
  thread @1 :Dim3;
  frames @2 :List(Frame);      # Innermost first.
  registers @3 :List(UInt32);  # R0 onward.
  predicates @4 :List(Bool);   # P0 onward.
  uniformRegisters @5 :List(UInt32);
  uniformPredicates @6 :List(Bool);
  localMemory @7 :Blob;
  localAddress @8 :UInt64;  # Of its first byte, in the thread's local window.
}

struct Frame {
  function @0 :Text;
  file @1 :Text;  # Matches a Source.path where the tape holds the file.
  line @2 :UInt32;
  address @3 :UInt64;
  inlined @4 :Bool;
  variables @5 :List(Variable);
  codeFunction @6 :Text;  # The Listing.mangledName of the code that it is in.
  codeOffset @7 :UInt32;  # And the Instruction.offset.
}

struct Variable {
  name @0 :Text;
  type @1 :Text;
  value @2 :Text;  # As the debugger prints it.
  isArgument @3 :Bool;
  trust @4 :Trust;
  members @5 :List(Variable);
  enum Trust {
    exact @0;
    optimisedOut @1;
    cached @2;        # From an earlier halt.
    extrapolated @3;  # From a register that may have been reused.
    unreadable @4;
  }
}

struct Warp {
  block @0 :Dim3;
  firstThread @1 :Dim3;
  validLanes @2 :UInt32;   # One bit a lane.
  activeLanes @3 :UInt32;
  frames @4 :List(Frame);  # Where its active lanes are.
  threads @5 :Blob;        # Where a halt has every thread: a message with this warp's Threads.
  waitsAtBarrier @6 :Bool;
}

struct Threads {
  # Kept outside the timeline, since a full GPU has over a quarter of a million.
  threads @0 :List(Thread);
}

struct SharedMemory {
  block @0 :Dim3;
  address @1 :UInt64;  # Of the first byte, in the block's shared window.
  contents @2 :Blob;
}

# --- Timings arrive long after their operations, so they have frames of their own.

struct Timing {
  operation @0 :UInt64;
  start @1 :UInt64;  # Comparable within one tape only.
  duration @2 :UInt64;
  source @3 :Clock;
  enum Clock {
    cupti @0;
    agent @1;  # Between the recorder's own kernels, so it includes launch latency and halts.
  }
}

# --- The index repeats what a walk over the frames would find.

struct Index {
  sections @0 :List(Section);  # Every frame but the chunks, in file order.
  struct Section {
    kind @0 :UInt32;
    offset @1 :UInt64;
    # What a timeline frame holds. `launches` leaves out those that the driver refused.
    stops @2 :UInt32;
    operations @3 :UInt32;
    launches @4 :UInt32;
  }
}
