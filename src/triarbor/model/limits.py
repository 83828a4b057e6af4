"""The size limits above which input is rejected. Each is far above realistic use."""

MAX_CLASSES = 10_000
MAX_COLUMNS = 1_000_000
MAX_CATEGORIES = 1_000_000  # per column, after infrequent categories are merged
MAX_FILE_BYTES = 2 << 30  # of a model file
MAX_LINE_BYTES = 64 << 20  # of a line in a text file
MAX_EXPORTED_OUTPUTS = 50_000_000  # nodes times classes, in an export to SQL, Python or ONNX

MAX_COMPRESSION_RATIO = 200  # decompressed bytes, or cells of a sparse format, per byte of the file
# Content up to these sizes is accepted at any compression ratio.
MAX_UNCHECKED_BYTES = 128 << 20
MAX_UNCHECKED_CELLS = 20_000_000

# For a growing tree, each limit is the larger of the absolute value and the per-row value times the training rows.
MAX_CLASS_CELLS = 1 << 24  # nodes times classes
MAX_CLASS_CELLS_PER_ROW = 512
MAX_NODES = 1_000_000  # only C4.5's fractional instances can give a tree more than two nodes per row
MAX_NODES_PER_ROW = 25
MAX_FRACTIONAL_INSTANCES = 20_000_000
MAX_FRACTIONAL_INSTANCES_PER_ROW = 1_000
