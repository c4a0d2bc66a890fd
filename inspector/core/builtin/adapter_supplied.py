"""The six reserved names whose reference is the identity function: an adapter supplies the real one."""

from inspector.core.accounts.effect import Effect
from inspector.core.builtin.transform import BUILT_IN, Description, Transform

_PURPOSES = {
    "strip_tool_chrome": "removing system tags, hook output and tool UI text",
    "tool_result_truncate": "keeping the head and tail of tool output",
    "tool_result_omitted": "leaving out the output of some tools",
    "spellcheck_user": "autocorrecting user turns",
    "synthesized_marker": "inserting the adapter's own strings",
    "speaker_role_assignment": "giving a group chat alternating roles",
}


def _identity(text: str) -> Effect:
    return Effect(text, added=0)


for _name, _purpose in _PURPOSES.items():
    _description = Description(
        f"Reserved for {_purpose}. It is the identity until an adapter supplies it.",
        b"<system-reminder>be brief</system-reminder>\n",
        f"Everything. An adapter's `<adapter>_{_name}` is looked up first; see `conversations_{_name}`.",
    )
    BUILT_IN[_name] = Transform(_name, _identity, _description, local=True, identity=True)
