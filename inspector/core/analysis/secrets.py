"""Text that is shaped like a secret. Only shapes that are seldom anything else are here: this is no full scanner."""

import re

_SHAPES = {
    "private key": r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?s:.{0,12000}?-----END [A-Z ]{0,50}-----|[\w\s+/=\\]*)",
    "API key": r"\bsk-(?:ant|proj|svcacct|or)-[\w-]{20,}|\bsk-[A-Za-z0-9]{32,}"
    r"|\bAIza[\w-]{35}|\b(?:hf|npm|gsk)_[A-Za-z0-9]{30,}",
    "GitHub token": r"\bgh[pousr]_[A-Za-z0-9]{30,}|\bgithub_pat_\w{40,}",
    "GitLab token": r"\bglpat-[\w-]{20,}",
    "AWS key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|(?<=aws_secret_access_key)\s{0,3}[=:]\s{0,3}[\w/+]{40}",
    "Slack token": r"\bxox[abeprs]-[A-Za-z0-9-]{20,}",
    "Stripe key": r"\b[rs]k_(?:live|test)_[A-Za-z0-9]{16,}",
    "PyPI token": r"\bpypi-AgE[\w-]{40,}",
    "web token": r"\beyJ[\w-]{10,2000}\.eyJ[\w-]{10,4000}\.[\w-]{16,}",
}
_PASSWORD_IN_A_URL = re.compile(r"(://[^\s:/@]{0,100}:)[^\s/@]{1,200}(?=@[\w\[])")


def masked(text: str) -> tuple[str, int]:
    """The text with each secret replaced by its kind, and how many there were."""
    text, count = _PASSWORD_IN_A_URL.subn(r"\1[masked password]", text)
    for kind, shape in _SHAPES.items():
        text, found = re.subn(shape, f"[masked {kind}]", text)
        count += found
    return text, count
