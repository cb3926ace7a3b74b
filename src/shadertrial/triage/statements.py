"""Every cause, piece of evidence, doubt and next step that a verdict can have, each with its sentence.

In a sentence, a number stands for one of the fact's details, and a name for what `wording` takes from the failure.
"""

from enum import unique

from shadertrial.triage.facts import Statement


@unique
class Cause(Statement):
    """Tests that share a fault get the same sentence, so it names a value only where nothing more general is known."""

    COMPILER_CRASHES = "{family} crashes: {symptom}"
    COMPILER_HANGS = "the compiler does not finish"
    OWN_MODULE_REJECTED = "the compiler's validator rejects its own module: {symptom}"
    VALIDATOR_BROKEN = "the validator of {compiler} rejects a valid module"
    UNIMPLEMENTED = "unimplemented in {family}: {symptom}"
    FILE_MISSING = "the compiler cannot find a file"
    REFUSED = "the compiler refuses the source: {symptom}"
    REFUSED_BY_ONE = "{family} refuses what compiles elsewhere: {symptom}"
    REFUSED_BY_ALL = "every compiler at hand refuses the source: {symptom}"
    OUTPUT_DIFFERS = "the output is not what the test checks for"
    NO_MODULE = "the compiler reports success and leaves no module"
    INVALID_MODULE = "the module is invalid: {0}"
    INVALID_WITHOUT = "the module is invalid without {0}"
    UNUSED_CAPABILITY = "the module declares a capability that it does not use and the device lacks: {0}"
    RISKY_CAPABILITY = "the module declares a capability that it does not use and the device may lack: {0}"
    NEEDLESS_CAPABILITY = "the module needs {0}, which the source does not call for and the device lacks"
    WRONG_INTERFACE = "the module's interface is not that of the source ({0.rule})"
    MODULE_BREAKS_RULE = "the module breaks a validation rule: {symptom}"
    COMPILER_FAILS_EVERYWHERE = "{family} fails on unrelated drivers, and no other compiler is known to pass"
    ONLY_COMPILER_ANYWHERE = "only {family} fails, on unrelated drivers"
    ONLY_COMPILER_HERE = "only {family} fails on this device"

    UNREADABLE_TEST = "the test cannot be read: {symptom}"
    WRONG_PIPELINE = "the pipeline disagrees with the shader ({0.rule})"
    MISSING_REQUIRES = "a REQUIRES is missing"
    MISSING_REQUIRES_FOR = "a REQUIRES is missing: the shader needs {0}"
    DEVICE_LACKS = "the test needs what the device lacks: {0}"
    FAILS_EVERYWHERE = "it fails alike with both compilers on unrelated drivers"

    CRASH_IN_LIBRARY = "a crash in {0} ({library})"
    DRIVER_CRASHES = "{vendor} crashes"
    DRIVER_HANGS = "{vendor} does not finish"
    DRIVER_REFUSES = "{vendor} refuses the test: {symptom}"
    DRIVER_MISCOMPUTES = "{vendor} computes a wrong value: {message}"
    DRIVER_HAS_FAULT = "{vendor} computes wrong values, as with {0.phrase}"
    DRIVER_FAILS = "{vendor} fails where other drivers pass"

    CALL_BREAKS_RULE = "an API call breaks a validation rule: {symptom}"
    HARNESS_CRASHES = "a crash in the harness ({library})"
    OWN_COMMAND_FAILS = "a command of the test's own fails"
    UNDECIDED = "the results do not separate compiler, driver and test"


@unique
class Evidence(Statement):
    OBSERVATION = "{0}"
    """A sentence from the check that made the observation, such as a replay or the validator check."""
    MESSAGE = "{message}"
    COMPILER_SAYS = "{compiler} says: {message}"
    COMPILER_ADMITS = "{compiler} says so itself: {message}"
    COMPILER_CRASHES = "{compiler} crashes while it compiles the test: {message}"
    COMPILER_HANGS = "{compiler} was still compiling at the time limit"
    CRASH_SITE = "{message}, which is {0}"
    WITNESS_SAYS = "{0} says: {1.message}"
    WITNESS_COMPILES = "{0} compiles the same source"
    WITNESS_COMPILES_TO = "{0} compiles the same source to {1}"
    WITNESSES_LEAVE_MODULES = "with the compilers at hand, the offloader gets all of its files"

    COMPILES_ON = "the test compiles on {0}"
    PASSES_ON = "it passes on {0}"
    PASSES_NOWHERE = "it passes nowhere"
    FAILS_ON = "it fails on {0}"
    OTHER_COMPILER_FAILS = "another compiler fails alike there ({0})"
    OTHER_COMPILER_PASSES = "another compiler passes there ({0})"
    SAME_COMPILER_PASSES = "the same compiler passes on {0}"
    OTHERS_DO_NOT_NOTICE = "other devices pass, as a driver need not notice"

    INVALID = "the module of {0.maker} fails validation: {1}"
    INVALID_WITHOUT = "spirv-val rejects the module of {0.maker} without {2}, which the harness does not enable: {1}"
    DECLARES_UNUSED = "{0.maker} declares {1}, and no instruction needs it"
    DEVICE_LACKS_IT = "the device lacks it, and says: {message}"
    DEVICE_MAY_LACK_IT = "the device may lack it, and says: {message}"
    DEFECT = "line {0.line}: {0.message}"
    DEFECT_WITH_MODULE = "with the module of {1.maker}, line {0.line}: {0.message}"
    API_DEPENDS_ON_IT = "{api} depends on that, and a device may get by without it"
    WITNESS_FITS = "that of {0.maker} fits the pipeline"
    USES_WHAT_IS_LACKING = "the module of {0.maker} uses {1}, which the device lacks"
    WITNESS_DOES_WITHOUT = "that of {0.maker} does without"
    WITNESS_USES_IT = "so does that of {0.maker}"
    SOURCE_HAS_TYPE = "the source has that type"

    FAULT_REPRODUCES = "{0.phrase} reproduces the device's values bit for bit{0.place}"
    FAULTS_REPRODUCE = "{0.phrase} reproduces the device's values bit for bit{0.place}; so does {1}"
    FAULT_DRAWS_IMAGE = "{0.phrase} reproduces the device's image{0.place}"
    FAULTS_DRAW_IMAGE = "{0.phrase} reproduces the device's image{0.place}; so does {1}"
    NON_UNIFORM_INDEX = "{0.sentence}, which the device does not claim to support"


@unique
class Aside(Statement):
    DEFECT = "line {0.line}: {0.rule}: {0.message}"
    DEFECT_ON_OTHER_API = "line {0.line}: {0.rule}: {0.message}; {api} does not depend on it"
    INVALID = "the module of {0.maker} is invalid: {1}"
    DECLARES_UNUSED = "the module of {0.maker} declares {1}, which it does not use and the device lacks"


@unique
class Doubt(Statement):
    CAVEAT = "{0}"
    """An error's own sentence, on why the reference device has no answer."""
    ONLY_A_PATTERN = "this rests on the log and the matrix alone"
    ONLY_STATUSES = "this rests on statuses alone"
    ONLY_A_LOG = "only a log tells of it"
    NO_OWN_LOG = "this row has no log of its own"
    MAY_NOT_HAVE_RUN = "there is no log, so the test may have failed before it ran"
    API_UNKNOWN = "the log does not name the API"
    KILLED = "it was killed, perhaps for want of memory or space"
    SLOW_MACHINE = "a slow or busy machine would look the same"
    UNSTABLE = "the failure is {0}"
    SYMPTOM_UNKNOWN = "how it failed is not known"

    NOT_IN_SUITE = "{0} has no such test"
    FILE_GONE = "the test file is gone"
    FILE_CHANGED = "the test file has changed since the run"
    FILE_EXPECTS_OTHERS = "the test file expects other values than the log"
    FILE_UNEXAMINED = "the test could not be examined: {0}"
    FILE_UNRECORDED = "the run did not record the test's digest"
    RUN_LINE_MOVED = "the failing RUN line is elsewhere in this file, which may be another version of the test"
    NEWER_HARNESS = "it may be written for a newer harness"
    STALE_CHECKS = "the checks may be out of date, and the output right"
    WRONG_PATH = "the test may name it wrongly, or the compiler's installation may lack it"
    TEST_REMOVED_FILE = "a command of the test's own may have removed the file"

    NOT_THE_FAILING_COMPILER = "this is what {0} does, which is not the compiler that failed"
    LOGS_COMPILER_ABSENT = "the log's compiler is not at hand"
    STAND_IN_FOR_LOCAL = (
        "this is judged through the module of {0.maker}, which is not the compiler that failed; give --compiler"
    )
    STAND_IN_FOR_LOGGED = "this is judged through the module of {0.maker}, which is not the compiler that the log used"
    PERHAPS_STAND_IN = "this is judged through the module of {0.maker}, which may not be the compiler that the log used"
    NO_MODULES = "no compiler at hand gives the test's modules"
    FEATURES_UNKNOWN = "the device's features are not known"

    ONLY_CLANG_ACCEPTS = "that Clang accepts a source does not show that it is HLSL"
    NONE_ACCEPTS = "no result shows a compiler that accepts it"
    ACCEPTED_NOW = "the same compiler accepts the test now"
    NO_REASON_GIVEN = "the compiler gave no reason, and may not have run at all"
    NEWER_FEATURE = "either the test is wrong, or it uses a feature that is newer than these compilers"
    SOURCE_VARIES = "the source differs from one compiler to another"
    OVERLOADS_DIFFER = "Clang is documented to resolve overloads otherwise than DXC, and to find more calls ambiguous"
    FLAGS_FORBID = "the test's flags may forbid what it does, and not every compiler checks that"
    TARGET_SPECIFIC = "the complaint may be about something that only one target looks at"

    NOT_VALIDATED = "no independent validator has seen that module"
    INLINE_SPIRV_INVALID = "the source has inline SPIR-V, which may be what is invalid"
    INLINE_SPIRV_DECLARES = "the source has inline SPIR-V, which may declare it"
    LAYOUT_ASKED_FOR = "the test asks for that layout, and no REQUIRES can name the feature"
    SOUND_MODULE_FAILS = "{0} fails alike with a sound module"
    OTHER_API_FAILS = "it fails alike on {0}, which does not depend on that"
    ONE_MODULE_SHOWS_IT = "only the module of {0.maker} shows it"
    OTHER_COMPILER_PASSES = "it passes on this device with another compiler"
    WITNESS_MAY_NEED_IT = "that module may need it and not say so"
    NEED_UNWITNESSED = "no second compiler shows that the source calls for it"
    TEST_MAY_ASK_TOO_MUCH = "the test may have asked for what the device lacks"
    HARNESS_MAY_ASK_TOO_MUCH = "the harness may ask for more than the test needs"

    REFERENCE_FAILS_OTHERWISE = "the module fails on the reference device too, in another way"

    DECLARES_WHAT_IS_LACKING = "the module declares {0}, which the device lacks"
    ALL_DRIVERS_FAIL = "unrelated drivers fail alike and none passes, which points at the harness"
    CRASH_UNPLACED = "the crash is not known to be in the driver"
    CRASH_UNRELATED = "the crash may have another cause"
    MODULE_MAY_BE_INVALID = "an invalid module may crash any driver"
    MEMORY_DAMAGED = "a driver may have damaged its memory"
    REFUSAL_PERMITTED = "a device may refuse that"


@unique
class NextStep(Statement):
    FILE_COMPILER_BUG = "file it with the compiler: `shadertrial report {test}` writes the issue"
    UPGRADE_OR_FILE = "try a newer compiler, or file it with the compiler: `shadertrial report {test}` writes the issue"
    UPGRADE_OR_XFAIL = "try a newer compiler, or mark the test with `shadertrial xfail`"
    FILE_DRIVER_BUG = "file it with the driver's vendor: `shadertrial reduce {test}` makes the bundle"
    RESTRICT_TEST = "add a REQUIRES or UNSUPPORTED line for such devices"
    FIX_TEST = "fix the test, so that it does not depend on that"
    FIX_WITH_LINT = "fix the test: `shadertrial lint {test} --fix` makes the fixes that are certain"
    LINT = "`shadertrial lint {test}` gives the line"
    COMPARE = "`shadertrial compare` shows how the output differs from that of a build that passes"
    CHECK_PATH = "check the path, and the compiler's headers with `shadertrial doctor`"
    CHECK_EXPECTED = "check the expected values, and triage it again with another --compiler"
    INGEST_WITH_API = "ingest it again with --feature Vulkan, DirectX or Metal"

    TRIAGE = "`shadertrial triage {test}` compiles the test and replays it"
    TRIAGE_WITH_SUITE = "`shadertrial triage {test} --suite DIR` compiles the test and replays it"
    TRIAGE_WITH_OWN_COMPILER = "triage it again with the compiler that failed, given by --compiler"
    TRIAGE_WITH_NEWER_COMPILER = "triage it again with a newer compiler, given by --compiler"
    TRIAGE_WITH_SECOND_COMPILER = "triage it with a second --compiler"
    TRIAGE_AGAIN = "see to that, and triage it again"
    GIVE_SUITE = "give the test's folder with --suite"
    GIVE_OLDER_SUITE = "give that day's --suite"
    UPDATE_SUITE = "check out the revision of the suite that has {test}, and triage it again"

    RUN_AGAIN = "run the test again"
    RUN_LONGER = "run the test alone, with a longer --timeout"
    RUN_WITH_THAT_BUILD = (
        "run the test with that build and triage it: that tells an invalid module from a broken validator"
    )
    RUN_WITH_VALIDATION = "run the test with --validation-layer"
    RUN_KEEPING_FILES = "run the test with --keep-temps"
    RUN_ELSEWHERE = "run it on another device and with another compiler"
    RUN_ON_THAT_DEVICE = "run the test on that device with shadertrial, and triage it there"
    RUN_ON_REFERENCE = "if you trust the test, run it with --device reference"
    RUN_ON_WARP = "run it on WARP, on another vendor's device and with the other compiler"
    RUN_ON_OTHER_DRIVER = "run it on another driver, and with --validation-layer"
    RUN_WITH_OTHER_COMPILER = "run it with another compiler"
    RUN_WITH_PLAIN_OPERANDS = "run it with operands for which Vulkan promises an accuracy, and no NaNs or denormals"
