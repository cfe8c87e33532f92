"""The policy file, read again for each cycle so that a changed ConfigMap needs no restart."""

from trimtab.descheduling.policy.builtin import builtin_policy
from trimtab.descheduling.policy.reading import Policy, Registry, load_policy
from trimtab.errors import InputError, TrimtabError
from trimtab.extensions.loading import kinds_read
from trimtab.live.logs import Log

_log = Log(__name__)


class BrokenPolicy(TrimtabError):
    pass


class PolicyFile:
    def __init__(self, path: str, plugins: Registry) -> None:
        """At the start there is no good policy to fall back on, so a broken one raises."""
        self._path, self._plugins = path, plugins
        self.broken = False
        self._adopt(self._load())
        self._watched = kinds_read(policy=self.policy)

    def refresh(self) -> None:
        """Raises BrokenPolicy. The edit may have been meant to protect something, so the last policy will not do."""
        try:
            policy = self._load()
            if unwatched := sorted(kind.id for kind in kinds_read(policy=policy) - self._watched):
                raise InputError(f"it now reads {', '.join(unwatched)}, which takes a restart")
        except TrimtabError as error:
            self.broken = True
            raise BrokenPolicy(f"the policy file cannot be used, so nothing is evicted: {error}") from error
        self.broken = False
        if policy.document != self.policy.document:
            _log.info("The policy has changed", file=self._path)
            self._adopt(policy)

    def _load(self) -> Policy:
        return load_policy(self._path, self._plugins) if self._path else builtin_policy()

    def _adopt(self, policy: Policy) -> None:
        self.policy = policy
        for warning in policy.warnings:
            _log.warning("Policy", detail=warning)
