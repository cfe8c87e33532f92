"""How a request to the API server fails. Each message is one line that names the cause."""

from collections.abc import Iterable, Mapping
from typing import Self

import msgspec

from trimtab.errors import TrimtabError


class KubeError(TrimtabError):
    @property
    def definite(self) -> bool:
        """Whether a write certainly did not happen. After a timeout or a 5xx it may have."""
        return True

    @property
    def is_refusal(self) -> bool:
        """Whether waiting will not help: the credentials, a right or the resource is missing."""
        return False


class CredentialsError(KubeError):
    """Credentials could not be obtained, so nothing was sent."""

    @property
    def is_refusal(self) -> bool:
        return True


class NotLeader(KubeError):
    """A write was held back, because this replica cannot be sure that it holds the Lease."""


class Unreachable(KubeError):
    """No answer came. `sent` is false when not even a connection was made."""

    def __init__(self, server: str, cause: str, sent: bool = True) -> None:
        super().__init__(f"cannot reach the API server at {server}: {cause}")
        self.sent = sent

    @property
    def definite(self) -> bool:
        return not self.sent


class _Cause(msgspec.Struct):
    reason: str = ""


class _Details(msgspec.Struct):
    causes: tuple[_Cause, ...] = ()


class _Status(msgspec.Struct):
    code: int = 0
    reason: str = ""
    message: str = ""
    details: _Details | None = None


class ApiError(KubeError):
    """The server answered with a failure."""

    def __init__(
        self,
        status: int,
        message: str,
        reason: str = "",
        causes: tuple[str, ...] = (),
        retry_after: float | None = None,
    ) -> None:
        rejected = "the API server rejected the credentials" if status == 401 else f"the API server answered {status}"
        super().__init__(f"{rejected}: {message}")
        self.status, self.message, self.reason = status, message, reason
        self.causes, self.retry_after = causes, retry_after

    @classmethod
    def from_answer(cls, status: int, body: bytes, retry_after: str | None = None) -> Self:
        """Reads a Status object, or the plain text of a proxy. A watch's ERROR event has no HTTP status: pass 0."""
        try:
            answer = msgspec.json.decode(body, type=_Status)
        except (msgspec.DecodeError, UnicodeDecodeError):
            answer = _Status(message=body[:200].decode(errors="replace"))
        causes = tuple(cause.reason for cause in answer.details.causes) if answer.details else ()
        seconds = float(retry_after) if retry_after and retry_after.isdecimal() else None
        return cls(status or answer.code, " ".join(answer.message.split()), answer.reason, causes, seconds)

    @property
    def definite(self) -> bool:
        return self.status < 500 and self.status != 408

    @property
    def is_refusal(self) -> bool:
        return self.status in (401, 403, 404)


class MissingRights(KubeError):
    """`rights` are like "list replicasets.apps"."""

    def __init__(self, rights: Iterable[str], fix: str = "") -> None:
        self.rights = sorted(rights)
        super().__init__(f"this account lacks the right to {', '.join(self.rights)}" + (f": {fix}" if fix else ""))


def combine(failures: Mapping[str, KubeError], fix: str = "") -> KubeError:
    """One error for the failed reads of several resources, which names every missing right at once."""
    refused = {name: error for name, error in failures.items() if isinstance(error, ApiError) and error.status == 403}
    if not refused:
        return next(iter(failures.values()))
    verbs = {name: "watch" if "cannot watch" in error.message else "list" for name, error in refused.items()}
    return MissingRights((f"{verb} {name}" for name, verb in verbs.items()), fix)
