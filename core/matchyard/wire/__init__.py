"""What the server, its workers and its clients send each other."""
