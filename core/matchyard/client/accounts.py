"""Calls about users and tokens."""

from matchyard.client.connection import Connection, segment
from matchyard.validation import validate
from matchyard.wire.accounts import NewToken, Quotas, TokenDraft, TokenView, UserView


class AccountCalls(Connection):
    def me(self) -> UserView:
        return self.call(UserView, "GET", "/me")

    def create_token(self, user: str, role: str | None = None) -> NewToken:
        draft = validate(TokenDraft, {"user": user, "role": role}, "The token")
        return self.call(NewToken, "POST", "/tokens", body=draft)

    def tokens(self) -> list[TokenView]:
        return list(self.each(TokenView, "/tokens"))

    def revoke_token(self, token_id: int) -> TokenView:
        return self.call(TokenView, "DELETE", f"/tokens/{token_id}")

    def set_quotas(self, user: str, quotas: Quotas) -> UserView:
        return self.call(
            UserView, "PUT", f"/users/{segment(user)}/quotas", json=quotas.model_dump(exclude_unset=True)
        )
