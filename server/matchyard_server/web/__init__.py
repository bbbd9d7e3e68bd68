"""The pages: rendered on the server, and kept live by server-sent events."""
