"""The command line of upstream's `imgdiff`, for those who read one without comparing images."""

from shadertrial.suite.llvm_options import Option, Tool

IMGDIFF = Tool(
    "imgdiff",
    "Compare two PNG images",
    "<expected image> <actual image>",
    (
        Option("mode", "equal pixels, or rules over colour distances (the default)", "mode", ("exact", "cie76")),
        Option("o", "write the difference as an image", "file"),
        Option("rules", "the rules; without them, no pixel may differ visibly", "file"),
    ),
    most_files=2,
)
