"""What a tool can know about the call that it serves."""

from __future__ import annotations

from typing import Generic

from .generics import Value


class ToolContext(Generic[Value]):
    """A tool's parameter of this type is filled in by MoFA, and the model is not told of it.

    `context` is the object that was passed to `run`. Each attribute is None where the call has none.
    """

    def __init__(
        self, context: Value, user: str | None = None, session: str | None = None, tenant: str | None = None
    ) -> None:
        self.context, self.user, self.session, self.tenant = context, user, session, tenant

    def __repr__(self) -> str:
        return f"<ToolContext user={self.user!r} session={self.session!r} tenant={self.tenant!r}>"
