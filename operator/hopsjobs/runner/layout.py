"""Where things are in a pod. The pod builder and the runner both import these."""

# Read-only: the runner, the plan, the source, the payload and the inputs.
FILES = "/hops/files"
# Writable by any user, even under a read-only root.
SCRATCH = "/hops/scratch"
WORKSPACE = "/hops/workspace"
INITIAL_SNAPSHOT = "/hops/snapshot"
TERMINATION_LOG = "/dev/termination-log"

ARCHIVE = "runner.zip"
PLAN = "plan.json"
SCRIPT = "script.py"
NOTEBOOK = "notebook.ipynb"
CODE = "code.tar.bz2.base64"
# Under SCRATCH: the virtual environment that holds the libraries, and the unpacked code.
ENVIRONMENT = "python"
CODE_FOLDER = "code"

# Followed by its position in the plan's `inputsFrom`: the variable that carries an input.
INPUT_VARIABLE = "HOPS_INPUT_"
# Set by the runner for `context.parameters`: a JSON object with the type and the variable of each parameter.
PARAMETER_TYPES_VARIABLE = "HOPS_PARAMETER_TYPES"
# Set by `--pdb` in a local run: the file descriptors from which the debugger reads and to which it writes, as `3,4`.
DEBUGGER_VARIABLE = "HOPS_DEBUGGER"
