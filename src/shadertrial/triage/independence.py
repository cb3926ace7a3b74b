"""Whether two routes that agree could be making the same mistake."""

from shadertrial.records import Status
from shadertrial.routes.front_end import troublesome_constructs, unusual_constructs
from shadertrial.routes.route import CompiledShader
from shadertrial.routes.syntax_tree import syntax_trees
from shadertrial.triage.evidence import FailureEvidence
from shadertrial.triage.facts import Fact
from shadertrial.triage.value_statements import ValueDoubt
from shadertrial.triage.witnesses import Witness, witnesses


def seconding_witness(failure: FailureEvidence, module: CompiledShader) -> Witness | None:
    """An independent route that gets the module's own values. The expected ones may then be a faulty route's."""
    agreeing = [each for each in witnesses(failure, module) if each.is_wrong_alike and each.may_be_independent]
    if not agreeing or doubt_about_both_families(failure):
        return None
    return next((each for each in agreeing if each.has_other_family or not any(doubts_about_one_family(failure))), None)


def doubts_about_one_family(failure: FailureEvidence) -> tuple[Fact | None, ...]:
    """Why one compiler's two formats may be wrong alike. Its back ends each lower operations, but share the rest."""
    return ValueDoubt.KNOWN_FAILURE.when(failure.result.status is Status.XFAIL), doubt_about_front_end(failure)


def doubt_about_front_end(failure: FailureEvidence) -> Fact | None:
    if not (trees := syntax_trees(failure.builds)):
        return ValueDoubt.FRONT_END_UNSEEN.about()
    return ValueDoubt.SHARED_FRONT_END.if_any(next((each for tree in trees for each in unusual_constructs(tree)), ""))


def doubt_about_both_families(failure: FailureEvidence) -> Fact | None:
    found = (
        each
        for tree in syntax_trees(failure.builds)
        for each in troublesome_constructs(tree, failure.builds.subject.code)
    )
    return ValueDoubt.WRONG_ALIKE.if_any(next(found, ""))
